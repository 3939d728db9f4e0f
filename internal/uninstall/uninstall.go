package uninstall

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/await"
	"github.com/sundown-dev/sundown/internal/text"
)

// Prepare returns nil once the rest can be removed. It tells out which nodes it is waiting for.
func Prepare(ctx context.Context, c client.WithWatch, out io.Writer) error {
	var policies v1alpha1.TerminationPolicyList
	if err := c.List(ctx, &policies); err != nil && !meta.IsNoMatchError(err) {
		return fmt.Errorf("list the policies: %w", err)
	}
	for i := range policies.Items {
		if err := c.Delete(ctx, &policies.Items[i]); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("delete policy %s: %w", policies.Items[i].Name, err)
		}
		tell(out, "policy "+policies.Items[i].Name+" deleted")
	}

	told := map[string]string{}
	last, err := await.For(ctx, await.Objects[*corev1.Node](c, &corev1.NodeList{}),
		func(s await.State[*corev1.Node]) (bool, error) {
			for _, node := range s.Objects {
				if !v1alpha1.Released(node) {
					return false, nil
				}
			}
			return true, nil
		},
		func(e await.Event[*corev1.Node]) {
			if e.Type == await.Changed && v1alpha1.PhaseOf(e.Object).Leaving() && told[e.Object.Name] != describe(e.Object) {
				told[e.Object.Name] = describe(e.Object)
				tell(out, "waiting for "+told[e.Object.Name])
			}
		})
	if err == nil {
		tell(out, "no node carries anything of Sundown's")
		return nil
	}
	var left []string
	for _, node := range slices.DeleteFunc(last.List(), v1alpha1.Released) {
		left = append(left, describe(node))
	}
	if len(left) == 0 {
		return fmt.Errorf("watch the nodes: %w", err)
	}
	return fmt.Errorf("still in flight: %s; Sundown is left installed, but with no policy it protects no other node; "+
		"check that it is running, and try again when these are done, or use kubectl sundown release (%w)",
		text.Line(text.List(left, 20)), err)
}

func describe(node *corev1.Node) string {
	facts := []string{v1alpha1.PhaseOf(node).Describe()}
	if cause := v1alpha1.BlockedBy(node); cause != "" {
		facts = append(facts, "blocked by "+string(cause))
	}
	return fmt.Sprintf("node %s (%s)", node.Name, strings.Join(facts, ", "))
}

func tell(out io.Writer, line string) {
	_, _ = fmt.Fprintln(out, text.Line(line)) // progress only; the outcome is the returned error
}
