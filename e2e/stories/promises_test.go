package stories_test

import (
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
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
		for _, violation := range checkDoctored(t, c, doctor) {
			which = append(which, violation.Promise)
		}
		return slices.Compact(which)
	}
	terminateAt := func(live *corev1.Node) func(*promises.Record) {
		return func(r *promises.Record) {
			// It is dated when the delete still stood, so that somebody had asked for it.
			at := r.Others.Nodes[slices.IndexFunc(r.Others.Nodes, func(n localcluster.NodeRequest) bool { return n.Verb == "delete" && n.Name == node })].Answered
			r.Nodes[0].Machine.Calls = append(r.Nodes[0].Machine.Calls, promises.Call{At: at, UID: held.UID, Terminate: true, Live: live})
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

func TestTheCheckerCatchesATerminationThatNobodyAskedFor(t *testing.T) {
	c := e2e.New(t, e2e.Terminating)
	neverAsked, cancelled := c.Node(), c.Node(e2e.NodeAnnotation(logsHold, ""))
	c.Delete(cancelled)
	c.AwaitBlocked(cancelled, v1alpha1.CauseHold)
	c.MustKubectl("label", "node", cancelled, v1alpha1.LabelPhase+"-")
	c.AwaitInService(cancelled)
	require.ErrorContains(t, c.Client.Delete(t.Context(), e2e.NodeNamed(neverAsked), client.DryRunAll), "dry run")

	for _, node := range []string{neverAsked, cancelled} {
		forge(t, c, node, func(n *corev1.Node, _ *v1alpha1.State) {
			n.Labels[v1alpha1.LabelPhase] = string(v1alpha1.PhaseTerminable)
		})
	}
	// An administrator's write to a node that is already leaving is no request.
	c.AwaitBlocked(cancelled, v1alpha1.CauseHold)
	c.MustKubectl("annotate", "node", cancelled, logsHold+"-")

	c.AwaitViolation(promises.Authority, neverAsked, "nobody had asked")
	c.AwaitViolation(promises.Authority, cancelled, "nobody had asked")
}

func TestTheCheckerKnowsWhoMayDeleteANode(t *testing.T) {
	c := e2e.New(t, e2e.Terminating)
	node, other := c.Node(), c.Node()
	owner, neighbour := c.User(e2e.MayWriteNodes(), e2e.MayDeleteNodes(node)), c.User(e2e.MayWriteNodes(), e2e.MayDeleteNodes(other))
	c.MustKubectl("label", "node", node, "--as", neighbour.Name, "example.com/rack=1")
	require.True(t, apierrors.IsForbidden(neighbour.Delete(t.Context(), e2e.NodeNamed(node))))
	c.MustKubectl("label", "node", node, "--as", owner.Name, v1alpha1.LabelPhase+"="+string(v1alpha1.PhaseTerminable))
	c.AwaitGone(node)

	require.Empty(t, checkDoctored(t, c, func(*promises.Record) {}))
	found := checkDoctored(t, c, func(r *promises.Record) {
		r.Others.Nodes = slices.DeleteFunc(r.Others.Nodes, func(n localcluster.NodeRequest) bool { return n.User == owner.Name })
	})
	require.Len(t, found, 1)
	require.Equal(t, promises.Authority, found[0].Promise)
	require.Contains(t, found[0].Evidence, neighbour.Name+", who may not delete the Node")
}

func TestTheCheckerCatchesAPodOnTheNodeAtTheTerminateCall(t *testing.T) {
	c := e2e.New(t, e2e.Terminating)
	node := c.Node()
	pod := c.Pod(node, e2e.PodLabel(v1alpha1.LabelDrain, v1alpha1.DrainSkip))
	c.Delete(node)
	c.AwaitTerminates(node, 1)

	found := checkDoctored(t, c, func(r *promises.Record) {
		calls := r.Nodes[0].Machine.Calls
		call := &calls[slices.IndexFunc(calls, func(call promises.Call) bool { return call.Terminate })]
		call.LivePods = call.LivePods.DeepCopy()
		delete(call.LivePods.Items[0].Labels, v1alpha1.LabelDrain)
	})
	require.Contains(t, found, promises.Violation{
		Promise: promises.Order, Object: node,
		Evidence: "the provider was told to terminate the machine while pod " + c.Name + "/" + pod.Name + " was on the node",
	})
}

func TestTheCheckerCatchesASilentWait(t *testing.T) {
	c := e2e.New(t)
	silent, explained, stopping := c.Node(), c.Node(), c.Node()
	c.BlockedPod(explained)
	c.Pod(stopping, e2e.Grace(time.Hour), e2e.StopsAfter(time.Hour))
	c.Delete(explained)
	c.Delete(stopping)
	impostor := c.Impostor()
	denyByPolicy(t, c, []string{"nodes", "events"},
		fmt.Sprintf("request.userInfo.username == %q && request.name.startsWith(%q)", c.AsSundown().Name, silent),
		func() error {
			return impostor.Patch(t.Context(), e2e.NodeNamed(silent), client.RawPatch(types.MergePatchType, []byte("{}")), client.DryRunAll)
		})
	c.MustKubectl("label", "node", silent, v1alpha1.LabelPhase+"="+string(v1alpha1.PhaseTerminable))

	c.AwaitViolation(promises.Reasons, silent, "with no blocked-by label")
	for _, violation := range checkDoctored(t, c, func(*promises.Record) {}) {
		require.Equal(t, silent, violation.Object, violation)
	}
}

// checkDoctored checks the test's record after a change to it.
func checkDoctored(t *testing.T, c *e2e.Cluster, doctor func(*promises.Record)) []promises.Violation {
	t.Helper()
	record := c.Record()
	doctor(&record)
	found, err := promises.Check(record)
	require.NoError(t, err)
	return found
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
