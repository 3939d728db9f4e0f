package stories_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/e2e"
)

func onFirstMachine(node *corev1.Node) {
	node.Status.NodeInfo.SystemUUID, node.Status.NodeInfo.MachineID = "first-uuid", "first-id"
}

// reportMachine sets a field of status.nodeInfo, as the kubelet of another machine would.
func reportMachine(t *testing.T, c *e2e.Cluster, node, field, value string) {
	t.Helper()
	patch := fmt.Appendf(nil, `{"status":{"nodeInfo":{%q:%q}}}`, field, value)
	require.NoError(t, c.Client.Status().Patch(t.Context(), e2e.NodeNamed(node), client.RawPatch(types.MergePatchType, patch)))
}

func requireCallNames(t *testing.T, call e2e.ProviderCall, systemUUID string) {
	t.Helper()
	body, err := json.Marshal(call.Request)
	require.NoError(t, err)
	require.Contains(t, string(body), `"systemUUID":"`+systemUUID+`","machineID":"first-id"`)
}

func outOfService(node *corev1.Node) bool {
	for _, taint := range node.Spec.Taints {
		if taint.Key == corev1.TaintNodeOutOfService && taint.Effect == corev1.TaintEffectNoExecute {
			return true
		}
	}
	return false
}

func TestAQueuedRemovalStopsWhenAnotherMachineTakesOverTheNode(t *testing.T) {
	c := e2e.New(t, e2e.Terminating, pacedAt("1"))
	keeper, node, next := slotKeepers(c, 1)[0], c.Node(onFirstMachine), c.Node()
	c.Delete(keeper)
	c.AwaitPhase(keeper, "drained")
	deleteAndQueue(c, node)
	deleteAndQueue(c, next)

	reportMachine(t, c, node, "machineID", "second-id")
	c.AwaitBlocked(node, v1alpha1.CauseState, "another machine", "first-id", "second-id")
	// A kubelet can write the old value too, so that proves nothing.
	reportMachine(t, c, node, "machineID", "first-id")
	freeSlots(c, keeper)
	c.AwaitGone(keeper, next)

	require.Equal(t, []v1alpha1.Phase{"terminable"}, c.Phases(node))
	require.Empty(t, c.Machine(node).Log().Terminates())
	cancelRemoval(c, node)
	c.AwaitInService(node)
}

func TestACommittedRemovalStopsWhenAnotherMachineTakesOverTheNode(t *testing.T) {
	t.Parallel()
	for _, ending := range []string{"cancelled", "deleted again", "deleted again under Hold"} {
		t.Run(ending, func(t *testing.T) {
			c := e2e.New(t, e2e.Terminating)
			node := c.Node(onFirstMachine)
			if ending == "deleted again under Hold" {
				c.EditPolicy(deletesBy("Hold"))
				c.AwaitNode(node, "has the finalizer", v1alpha1.Held)
			}
			machine := c.Machine(node)
			machine.OnTerminate(e2e.Fails(http.StatusServiceUnavailable, "busy"))
			c.Kubectl("delete", "node", node, "--wait=false")
			c.AwaitBlocked(node, v1alpha1.CauseProvider, "busy")

			reportMachine(t, c, node, "systemUUID", "second-uuid")
			require.True(t, c.AwaitBlocked(node, v1alpha1.CauseState, "another machine", "second-uuid").Spec.Unschedulable)
			for _, call := range machine.Log().Terminates() {
				requireCallNames(t, call, "first-uuid")
			}

			if ending == "cancelled" {
				plugin(t, c, 0, "cancel", node)
				require.False(t, c.AwaitInService(node).Spec.Unschedulable)
				require.Zero(t, machine.Log().Accepted)
				return
			}
			machine.OnTerminate(e2e.Obeys())
			c.Kubectl("delete", "node", node, "--wait=false")
			c.AwaitGone(node)
			calls := machine.Log().Terminates()
			requireCallNames(t, calls[len(calls)-1], "second-uuid")
		})
	}
}

func TestAMachineThatTakesOverATerminatedNodeKeepsIt(t *testing.T) {
	c := e2e.New(t, e2e.Terminating)
	node := c.Node(onFirstMachine)
	// A pod that tolerates the taint keeps Sundown waiting for the whole minute.
	c.BlockedPod(node, toleratesEveryTaint)
	awaitLostKubelet(t, c, node)
	c.Machine(node).Vanish()
	c.Delete(node)
	c.AwaitNode(node, "is out of service", outOfService)

	reportMachine(t, c, node, "systemUUID", "second-uuid")

	require.False(t, outOfService(c.AwaitBlocked(node, v1alpha1.CauseState, "another machine")))
	cancelRemoval(c, node)
	c.AwaitInService(node)
}

func TestThePodsOfAMachineThatIsGoneAreReleasedBeforeItsNode(t *testing.T) {
	c := e2e.New(t, e2e.Terminating)
	node := c.Node()
	pod := c.BlockedPod(node)
	awaitLostKubelet(t, c, node)
	c.Machine(node).Vanish()

	c.Delete(node)

	tainted := c.AwaitNode(node, "is out of service", outOfService)
	require.Equal(t, v1alpha1.PhaseTerminated, v1alpha1.PhaseOf(tainted))
	c.AwaitBlocked(node, v1alpha1.CauseEviction, pod.Name, corev1.TaintNodeOutOfService)
	c.AwaitGone(node)
	// The garbage collector first marks the pod Failed, which is all that Sundown waits for.
	failed := e2e.Await(c, pod, "has failed", func(e e2e.Event[*corev1.Pod]) bool { return e.Gone || e.Object.Status.Phase == corev1.PodFailed })
	c.RequireOrder(failed.Object, e2e.AwaitDeleted(c, e2e.NodeNamed(node)).Object)
}

func TestAMachineThatMayStillRunIsNeverMarkedOutOfService(t *testing.T) {
	c := e2e.New(t, stuckSoon)
	node := c.Node()
	c.Pod(node, e2e.Grace(time.Second))
	awaitLostKubelet(t, c, node)

	c.Delete(node)
	c.AwaitGone(node)

	for _, e := range e2e.History(c, e2e.NodeNamed(node)) {
		require.False(t, outOfService(e.Object))
	}
}

func TestARefusalToSayHowAMachineIsLiftsTheCommit(t *testing.T) {
	x := e2e.Exclusive(t, e2e.Terminating)
	c := x.Cluster
	node := c.Node()
	machine := c.Machine(node)
	machine.OnTerminate(e2e.Fails(http.StatusServiceUnavailable, "busy"))
	c.Delete(node)
	c.AwaitTerminates(node, 1)

	x.StopControllers()
	machine.OnStatus(e2e.Refuses("it is protected"))
	machine.OnTerminate(e2e.Refuses("it is protected"))
	x.StartController()

	awaitLiftedCommit(c, node)
	cancelRemoval(c, node)
	require.False(t, c.AwaitInService(node).Spec.Unschedulable)
}

func TestDeletingATakenOverNodeAgainStartsAfresh(t *testing.T) {
	c := e2e.New(t, e2e.Terminating)
	node := c.Node(onFirstMachine, e2e.NodeAnnotation(v1alpha1.AnnotationDeadline, "1h"))
	pod := c.BlockedPod(node)
	c.Delete(node)
	first := removalOn(t, c.AwaitBlocked(node, v1alpha1.CauseDisruptionBudget))
	c.MustKubectl("annotate", "node", node, backupHold+"=")
	require.Regexp(t, "Caution: hold .* came too late", plugin(t, c, 0, "plan", node).Stdout)

	reportMachine(t, c, node, "systemUUID", "second-uuid")
	c.AwaitBlocked(node, v1alpha1.CauseState)
	awaitPreview(c, node, "another machine has taken over", "would block (Hold)")
	require.Contains(t, c.Delete(node).Stderr, "another machine has taken over")

	second := removalOn(t, c.AwaitBlocked(node, v1alpha1.CauseHold))
	require.NotEqual(t, first.ID(), second.ID())
	require.Zero(t, second.DrainStarted)
	require.Zero(t, second.Deadline)
	c.RequireUndisturbed(pod)
}

func TestTheVolumeOfASkippedPodIsReleasedWhenItsMachineIsGone(t *testing.T) {
	c := e2e.New(t, e2e.Terminating)
	node, claim := c.Node(), c.Claim(corev1.ReadWriteOnce)
	c.Attach(claim, node)
	pod := c.Pod(node, e2e.Uses(claim), e2e.PodLabel(v1alpha1.LabelDrain, v1alpha1.DrainSkip))

	c.Delete(node)

	require.True(t, outOfService(c.AwaitBlocked(node, v1alpha1.CauseEviction, pod.Name)))
}

func TestARequestThatCouldNotBeRecordedIsStillForOneMachine(t *testing.T) {
	t.Parallel()
	for _, request := range []string{"delete", "label"} {
		for _, ending := range []string{"taken over", "deleted again", "same machine"} {
			t.Run(request+", "+ending, func(t *testing.T) {
				c := e2e.New(t, e2e.Terminating)
				node := c.Node(onFirstMachine, annotationsLeave(100))
				if request == "delete" {
					c.Delete(node)
				} else {
					c.MustKubectl("label", "node", node, v1alpha1.LabelPhase+"=terminable")
				}
				c.AwaitBlocked(node, v1alpha1.CauseState)
				if ending != "same machine" {
					reportMachine(t, c, node, "systemUUID", "second-uuid")
				}
				if ending == "deleted again" {
					c.Delete(node)
				}

				e2e.Edit(c, e2e.NodeNamed(node), func(n *corev1.Node) {
					maps.DeleteFunc(n.Annotations, func(_, value string) bool { return len(value) > 10_000 })
				})

				if ending != "taken over" {
					c.AwaitGone(node)
					return
				}
				c.AwaitBlocked(node, v1alpha1.CauseState, "another machine", "second-uuid")
				require.Empty(t, c.Machine(node).Log().Terminates())
				cancelRemoval(c, node)
				c.AwaitInService(node)
			})
		}
	}
}
