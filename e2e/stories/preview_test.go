package stories_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/e2e"
)

func withScratchData(pod *corev1.Pod) {
	pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: "scratch", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}})
}

// awaitPreview repeats a dry run until the webhook's cache has caught up and it says all of these. It returns the warnings.
func awaitPreview(c *e2e.Cluster, node string, wanted ...string) []string {
	var stderr string
	c.Poll("a dry run gives the plan", func() error {
		stderr = c.Kubectl("delete", "node", node, "--dry-run=server").Stderr
		for _, want := range wanted {
			if !strings.Contains(stderr, want) {
				return fmt.Errorf("no %q in:\n%s", want, stderr)
			}
		}
		return nil
	})
	var warnings []string
	for line := range strings.Lines(stderr) {
		if warning, ok := strings.CutPrefix(strings.TrimSpace(line), "Warning: "); ok {
			warnings = append(warnings, warning)
		}
	}
	return warnings
}

func TestADryRunPrintsThePlan(t *testing.T) {
	c := e2e.New(t)
	node := c.Node()
	blocked, scratch, daemon := c.BlockedPod(node), c.Pod(node, withScratchData), c.Pods(c.DaemonSet())[0]
	name := func(pod *corev1.Pod) string { return c.Name + "/" + pod.Name }

	awaitPreview(c, node,
		"would evict 2 pods: "+name(blocked),
		"would leave 1 pod: "+name(daemon),
		"would block (DisruptionBudget): pod "+name(blocked),
		"pod "+name(scratch)+": the data in emptyDir scratch will be lost",
	)

	require.Empty(t, c.Phases(node))
	c.RequireUndisturbed(scratch)
}

func TestThePlanOfAFullNodeFitsTheWarningLimits(t *testing.T) {
	c := e2e.New(t)
	node := c.Node()
	for range 50 {
		e2e.Create(c, c.NewPod(node, e2e.PodAnnotation(v1alpha1.AnnotationDoNotDisrupt, "true")))
		e2e.Create(c, c.NewPod(node, withScratchData))
	}

	warnings := awaitPreview(c, node, "would evict 50 pods", "would wait for 50 pods", "would block (DoNotDisrupt)", "will be lost")

	require.LessOrEqual(t, len(strings.Join(warnings, "")), 4096)
	for _, warning := range warnings {
		require.LessOrEqual(t, len(warning), 256, warning)
	}
	require.Regexp(t, `^and \d+ more`, warnings[len(warnings)-1], "the end of the plan was dropped")
}

func TestARealDeleteWarnsOfABarePod(t *testing.T) {
	c := e2e.New(t)
	node := c.Node()
	pod := c.Pod(node, e2e.Bare)
	warning := "pod " + c.Name + "/" + pod.Name + ": it has no controller"
	awaitPreview(c, node, warning)

	stderr := c.Delete(node).Stderr

	require.Contains(t, stderr, "Warning: "+warning)
	require.NotContains(t, stderr, "would evict")
}
