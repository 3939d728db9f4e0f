package stories_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/e2e"
)

const bulkKey = "example.com/bulk"

// annotationsLeave fills a node's annotations until so many bytes are left.
func annotationsLeave(room int) e2e.NodeOption {
	return func(node *corev1.Node) {
		e2e.NodeAnnotation(bulkKey, "")(node)
		for key, value := range node.Annotations {
			room += len(key) + len(value)
		}
		node.Annotations[bulkKey] = strings.Repeat("x", apivalidation.TotalAnnotationSizeLimitB-room)
	}
}

// refuseNodeWrites has an admission policy refuse those writes to the node that match, of which Sundown's cordon is one.
func refuseNodeWrites(t *testing.T, c *e2e.Cluster, node, match string) (lift func()) {
	t.Helper()
	cordon := client.RawPatch(types.MergePatchType, []byte(`{"spec":{"unschedulable":true}}`))
	return denyByPolicy(t, c, []string{"nodes"}, fmt.Sprintf("request.operation == 'UPDATE' && request.name == %q && %s", node, match), func() error {
		return c.AsSundown().Patch(t.Context(), e2e.NodeNamed(node), cordon, client.DryRunAll)
	})
}

func TestANodeWhoseAnnotationsAreFullSaysSoAndDelaysNoOther(t *testing.T) {
	t.Parallel()
	// There is room for nothing, for the request alone, and for the record until it tells of the cordon.
	for _, room := range []int{10, 300, 480} {
		t.Run(fmt.Sprint(room), func(t *testing.T) {
			c := e2e.New(t, pacedAt("1"))
			full, next := c.Node(), c.Node()
			e2e.Edit(c, e2e.NodeNamed(full), annotationsLeave(room))

			c.Delete(full)
			c.Delete(next)

			c.AwaitBlocked(full, v1alpha1.CauseState)
			c.AwaitEvent(full, "BlockedByState", "annotations", "256 KiB")
			c.AwaitGone(next)
			c.MustKubectl("annotate", "node", full, bulkKey+"-")
			c.AwaitGone(full)
		})
	}
}

func TestACordonThatIsRefusedIsReportedAndDelaysNoOther(t *testing.T) {
	c := e2e.New(t, pacedAt("1"))
	frozen, next := c.Node(), c.Node()
	lift := refuseNodeWrites(t, c, frozen, "object.spec.?unschedulable.orValue(false)")

	c.Delete(frozen)
	c.Delete(next)

	c.AwaitBlocked(frozen, v1alpha1.CauseAdmission, "denied by the test")
	c.AwaitGone(next)
	lift()
	c.AwaitGone(frozen)
}

func TestANodeThatSundownCannotWriteAtAllGetsAnEventAndDelaysNoOther(t *testing.T) {
	c := e2e.New(t, pacedAt("1"))
	keeper, frozen, next := slotKeepers(c, 1)[0], c.Node(), c.Node()
	c.Delete(keeper)
	c.AwaitPhase(keeper, "drained")
	deleteAndQueue(c, frozen)
	deleteAndQueue(c, next)
	refuseNodeWrites(t, c, frozen, "request.userInfo.username.endsWith(':sundown')")

	freeSlots(c, keeper)

	c.AwaitEvent(frozen, "BlockedByAdmission", "denied by the test")
	c.AwaitGone(next)
}

func TestADrainSaysThatItsNodeIsNotReady(t *testing.T) {
	c := e2e.New(t)
	quiet, budgeted := c.Node(), c.Node()
	c.Pod(quiet, lingers)
	c.BlockedPod(budgeted)
	for _, node := range []string{quiet, budgeted} {
		awaitLostKubelet(t, c, node)
		c.Delete(node)
	}

	c.AwaitBlocked(quiet, v1alpha1.CauseEviction, "not Ready")
	c.AwaitBlocked(budgeted, v1alpha1.CauseDisruptionBudget, "not Ready")
	require.Contains(t, plugin(t, c, 0, "status", budgeted).Stdout, "not Ready")
	require.Contains(t, plugin(t, c, 0, "status", budgeted, "-o", "json").Stdout, `"notReady": true`)
}
