package e2e_test

import (
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/e2e"
	"github.com/sundown-dev/sundown/e2e/promises"
	"github.com/sundown-dev/sundown/hack/localcluster"
)

func TestTheCheckerCatchesAPodThatIsCutShort(t *testing.T) {
	c := e2e.New(t)
	node, impostor := c.Node(), c.Impostor()
	caught := func(pod *corev1.Pod, err error, evidence string) {
		require.NoError(t, err)
		c.AwaitViolation(promises.Grace, c.Name+"/"+pod.Name, evidence)
	}
	evict := func(pod *corev1.Pod, options *metav1.DeleteOptions) error {
		return impostor.SubResource("eviction").Create(t.Context(), pod.DeepCopy(), &policyv1.Eviction{DeleteOptions: options})
	}
	anonymous, hurried, forced, guarded := c.Pod(node), c.Pod(node), c.Pod(node), c.BlockedPod(node)

	caught(anonymous, evict(anonymous, nil), "without its UID")
	caught(hurried, evict(hurried, &metav1.DeleteOptions{
		GracePeriodSeconds: new(int64(1)), Preconditions: &metav1.Preconditions{UID: &hurried.UID},
	}), "with a grace of 1s")
	caught(forced, impostor.Delete(t.Context(), forced.DeepCopy(), client.GracePeriodSeconds(0)), "by force")
	caught(guarded, impostor.Delete(t.Context(), guarded.DeepCopy(), client.GracePeriodSeconds(30)), "no deadline")
}

func TestTheCheckerCatchesStepsOutOfOrder(t *testing.T) {
	c := e2e.New(t, e2e.Terminating)
	occupied, running, serving := c.Node(), c.Node(), c.Node()
	pod := c.BlockedPod(occupied)
	c.Machine(running).OnTerminate(e2e.Lingers())
	c.Delete(occupied)
	c.Delete(running)
	c.AwaitBlocked(occupied, v1alpha1.CauseDisruptionBudget)
	c.AwaitTerminates(running, 1)

	forge(t, c, occupied, func(node *corev1.Node, _ *v1alpha1.State) {
		require.NoError(t, v1alpha1.WriteCommit(node, &v1alpha1.Commit{At: time.Now(), Provider: v1alpha1.ProviderHTTP}))
	})
	c.AwaitViolation(promises.Order, occupied, "committed while pod "+c.Name+"/"+pod.Name)

	forge(t, c, running, func(_ *corev1.Node, state *v1alpha1.State) { state.Phase = v1alpha1.PhaseTerminated })
	c.AwaitViolation(promises.Order, running, "before its machine had gone")

	require.NoError(t, c.Impostor().Delete(t.Context(), e2e.NodeNamed(serving)))
	c.AwaitViolation(promises.Order, serving, "deleted the Node before it was terminated")
}

func TestTheCheckerCatchesACancelThatUndoesTooLittleOrTooMuch(t *testing.T) {
	c := e2e.New(t)
	for _, operatorCordoned := range []bool{false, true} {
		node := c.Node(e2e.NodeAnnotation(logsHold, ""), func(n *corev1.Node) { n.Spec.Unschedulable = operatorCordoned })
		c.Delete(node)
		c.AwaitBlocked(node, v1alpha1.CauseHold)

		forge(t, c, node, func(n *corev1.Node, state *v1alpha1.State) {
			state.Removal.Changed.Undo(n)
			*state, n.Spec.Unschedulable = v1alpha1.State{}, !operatorCordoned
			delete(n.Labels, v1alpha1.LabelPhase)
		})
		c.AwaitViolation(promises.Cancel, node, fmt.Sprintf("spec.unschedulable %t, which had been %t", !operatorCordoned, operatorCordoned))
	}
}

func TestTheCheckerCatchesAStateThatCannotBeReliedOn(t *testing.T) {
	c := e2e.New(t)
	node := c.Node()
	c.BlockedPod(node)
	c.Delete(node)
	c.AwaitBlocked(node, v1alpha1.CauseDisruptionBudget)

	forge(t, c, node, func(n *corev1.Node, state *v1alpha1.State) {
		state.Phase, state.Removal.DrainStarted = v1alpha1.PhaseTerminable, time.Now()
		delete(n.Annotations, v1alpha1.AnnotationDetail)
	})
	c.AwaitViolation(promises.Continuity, node, "from draining to terminable")
	c.AwaitViolation(promises.Continuity, node, "moved the start of the drain")
	c.AwaitViolation(promises.Reasons, node, `with the detail ""`)
}

func TestTheCheckerCatchesCallsAddedToACleanRecord(t *testing.T) {
	c := e2e.New(t, e2e.Terminating)
	node := c.Node(e2e.NodeAnnotation(logsHold, ""))
	c.Delete(node)
	held := c.AwaitBlocked(node, v1alpha1.CauseHold)
	c.MustKubectl("label", "node", node, v1alpha1.LabelPhase+"-")
	cancelled := c.AwaitInService(node)

	broken := func(doctor func(*promises.Record)) (which []promises.Promise) {
		record := c.Record()
		doctor(&record)
		found, err := promises.Check(record)
		require.NoError(t, err)
		for _, violation := range found {
			which = append(which, violation.Promise)
		}
		return slices.Compact(which)
	}
	terminateAt := func(live *corev1.Node) func(*promises.Record) {
		return func(r *promises.Record) {
			r.Nodes[0].Machine.Calls = append(r.Nodes[0].Machine.Calls, promises.Call{UID: held.UID, Terminate: true, Live: live})
		}
	}
	require.Empty(t, broken(func(*promises.Record) {}))
	require.Equal(t, []promises.Promise{promises.Order}, broken(terminateAt(held)))
	require.Equal(t, []promises.Promise{promises.Order}, broken(terminateAt(nil)))
	require.Equal(t, []promises.Promise{promises.Cancel}, broken(terminateAt(cancelled)))
	require.Equal(t, []promises.Promise{promises.NoPolling}, broken(func(r *promises.Record) {
		for i := range 12 {
			at := time.Now().Add(time.Duration(i) * 5 * time.Second)
			r.Requests = append(r.Requests, localcluster.Request{Time: at, Verb: "get", Resource: "nodes", Name: node, Code: http.StatusOK})
		}
	}))
}

// forge writes to the node as a faulty controller would.
func forge(t *testing.T, c *e2e.Cluster, name string, edit func(*corev1.Node, *v1alpha1.State)) {
	t.Helper()
	impostor := c.Impostor()
	require.NoError(t, retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		old := e2e.Get(c, e2e.NodeNamed(name))
		node := old.DeepCopy()
		state, err := v1alpha1.ReadState(node)
		require.NoError(t, err)
		edit(node, &state)
		require.NoError(t, v1alpha1.WriteState(node, state))
		return impostor.Patch(t.Context(), node, client.MergeFromWithOptions(old, client.MergeFromWithOptimisticLock{}))
	}))
}
