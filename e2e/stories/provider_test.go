package stories_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/e2e"
)

func shrinksGroup(spec *v1alpha1.TerminationPolicySpec) {
	spec.AfterDelete = v1alpha1.AfterDeleteShrink
}

func requireNodeOutlivedMachine(t *testing.T, c *e2e.Cluster, node string) {
	t.Helper()
	terminated := e2e.Await(c, e2e.NodeNamed(node), "is terminated", func(e e2e.Event[*corev1.Node]) bool {
		return v1alpha1.PhaseOf(e.Object) == v1alpha1.PhaseTerminated
	})
	c.AwaitGone(node)
	went := c.Machine(node).Log().Went
	require.False(t, went.IsZero(), "the machine is still there")
	require.False(t, terminated.At.Before(went), "the node was terminated before its machine")
}

// awaitLostKubelet marks the node as the node controller would, without its grace period.
func awaitLostKubelet(t *testing.T, c *e2e.Cluster, node string) {
	t.Helper()
	e2e.Edit(c, e2e.NodeNamed(node), e2e.Dead)
	c.Poll("the node is unreachable", func() error {
		live := e2e.Get(c, e2e.NodeNamed(node))
		live.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionUnknown}}
		return c.Client.Status().Update(t.Context(), live)
	})
}

func TestTheNodeGoesOnlyAfterItsMachine(t *testing.T) {
	c := e2e.New(t, e2e.Terminating)
	node := c.Node()
	pod := c.Pod(node)
	machine := c.Machine(node)
	machine.OnTerminate(e2e.Lingers())

	c.Delete(node)
	call := c.AwaitTerminates(node, 1)[0]
	require.True(t, v1alpha1.Committed(call.Live))
	require.True(t, v1alpha1.Sealed(call.Live))
	c.RequireOrder(e2e.AwaitDeleted(c, pod).Object, call.Live)
	require.Equal(t, call.Live.UID, call.UID)
	require.Equal(t, c.Name, call.Labels[e2e.PoolLabel])
	require.True(t, call.Replace)
	require.Contains(t, c.Kubectl("label", "node", node, v1alpha1.LabelPhase+"-").Stderr, "too late to cancel")

	machine.Vanish()
	requireNodeOutlivedMachine(t, c, node)
	require.Len(t, machine.Log().Terminates(), 1)
	require.Equal(t, []v1alpha1.Phase{"terminable", "draining", "drained", "terminated"}, c.Phases(node))
}

func TestARequestShrinksTheGroupIfThePolicySaysSo(t *testing.T) {
	c := e2e.New(t, e2e.Terminating, shrinksGroup)
	node := c.Node()
	c.Delete(node)
	requireNodeOutlivedMachine(t, c, node)
	require.False(t, c.AwaitTerminates(node, 1)[0].Replace)
}

func TestAnAutomaticRemovalAlwaysShrinksTheGroup(t *testing.T) {
	c := e2e.New(t, e2e.Terminating)
	busyNode(c)
	node := c.Node()
	c.EditPolicy(removesIdle())
	requireNodeOutlivedMachine(t, c, node)
	require.False(t, c.AwaitTerminates(node, 1)[0].Replace)
}

func TestPodsThatADeadKubeletNeverStopsGoWithTheMachine(t *testing.T) {
	c := e2e.New(t, e2e.Terminating, stuckSoon)
	node := c.Node()
	pod := c.Pod(node, e2e.Grace(time.Second))
	awaitLostKubelet(t, c, node)
	c.Machine(node).OnTerminate(e2e.Lingers())

	c.Delete(node)
	c.AwaitTerminates(node, 1)
	require.EqualValues(t, new(int64(1)), e2e.Get(c, pod).DeletionGracePeriodSeconds, "evicted, and never forced")

	c.Machine(node).Vanish()
	requireNodeOutlivedMachine(t, c, node)
}

func TestABudgetHoldsAnUnreachableNodeOnlyWhileItsMachineRuns(t *testing.T) {
	c := e2e.New(t, e2e.Terminating)
	node := c.Node()
	pod := c.BlockedPod(node)
	awaitLostKubelet(t, c, node)
	// While a budget still counts an unready pod as healthy, the API server lets that pod go.
	e2e.AwaitState(c, &policyv1.PodDisruptionBudget{ObjectMeta: metav1.ObjectMeta{Namespace: c.Name, Name: pod.Name}}, "knows that its pod is unready",
		func(b *policyv1.PodDisruptionBudget) bool {
			return b.Status.ExpectedPods > 0 && b.Status.CurrentHealthy == 0
		})

	c.Delete(node)
	c.AwaitBlocked(node, v1alpha1.CauseDisruptionBudget, pod.Name)
	c.RequireUndisturbed(pod)

	c.Machine(node).Vanish()
	requireNodeOutlivedMachine(t, c, node)
	require.Empty(t, c.Machine(node).Log().Terminates())
	require.Equal(t, []v1alpha1.Phase{"terminable", "draining", "terminated"}, c.Phases(node))
}

func TestAMachineThatKeepsRunningIsTerminatedAgain(t *testing.T) {
	c := e2e.New(t, e2e.Terminating)
	node := c.Node()
	c.Machine(node).OnTerminate(e2e.Ignores())

	c.Delete(node)
	require.Equal(t, v1alpha1.PhaseDrained, v1alpha1.PhaseOf(c.AwaitTerminates(node, 2)[1].Live))

	c.Machine(node).OnTerminate(e2e.Obeys())
	requireNodeOutlivedMachine(t, c, node)
}

func TestATroubledProviderBlocksOnlyItsNode(t *testing.T) {
	for name, trouble := range map[string]struct {
		on     func(*e2e.Machine, e2e.Answer)
		answer e2e.Answer
		detail string
		phase  v1alpha1.Phase
	}{
		"status refuses":      {(*e2e.Machine).OnStatus, e2e.Refuses("the rack is locked"), "the rack is locked", "terminable"},
		"status is not found": {(*e2e.Machine).OnStatus, e2e.Fails(http.StatusNotFound, "no route"), "404: no route", "terminable"},
		"status hangs":        {(*e2e.Machine).OnStatus, e2e.Hangs(), "slow", "terminable"},
		"terminate fails":     {(*e2e.Machine).OnTerminate, e2e.Fails(http.StatusBadGateway, "no BMC"), "502: no BMC", "drained"},
		"terminate hangs":     {(*e2e.Machine).OnTerminate, e2e.Hangs(), "slow", "drained"},
	} {
		t.Run(name, func(t *testing.T) {
			c := e2e.New(t, e2e.Terminating)
			node, other := c.Node(), c.Node()
			trouble.on(c.Machine(node), trouble.answer)

			c.Delete(node)
			c.Delete(other)
			c.AwaitGone(other)
			blocked := c.AwaitBlocked(node, v1alpha1.CauseProvider, trouble.detail)
			require.Equal(t, trouble.phase, v1alpha1.PhaseOf(blocked))
			for _, e := range e2e.History(c, blocked) {
				require.False(t, trouble.phase == "terminable" && e.Object.Spec.Unschedulable, "cordoned before the preflight passed")
			}

			trouble.on(c.Machine(node), e2e.Obeys())
			requireNodeOutlivedMachine(t, c, node)
		})
	}
}

func TestAPolicyWhoseProviderIsNotConfiguredIsNotReadyAndDrainsNothing(t *testing.T) {
	c := e2e.New(t, func(spec *v1alpha1.TerminationPolicySpec) { spec.Provider = v1alpha1.ProviderAWS })
	policy := e2e.AwaitState(c, &v1alpha1.TerminationPolicy{ObjectMeta: metav1.ObjectMeta{Name: c.Name}}, "is not Ready",
		func(p *v1alpha1.TerminationPolicy) bool {
			return meta.IsStatusConditionFalse(p.Status.Conditions, v1alpha1.ConditionReady)
		})
	require.Contains(t, meta.FindStatusCondition(policy.Status.Conditions, v1alpha1.ConditionReady).Message, "--aws-cluster-name")

	node := c.Node()
	c.Delete(node)
	require.False(t, c.AwaitBlocked(node, v1alpha1.CauseProvider, "--aws-cluster-name").Spec.Unschedulable)
}

// confinedVolume binds a volume that only nodes with that label can reach, and returns its name.
func confinedVolume(c *e2e.Cluster, key, value string) string {
	volume := &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: c.Claim(corev1.ReadWriteOnce).Spec.VolumeName}}
	return e2e.Edit(c, volume, func(v *corev1.PersistentVolume) {
		v.Spec.NodeAffinity = &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
			MatchExpressions: []corev1.NodeSelectorRequirement{{Key: key, Operator: corev1.NodeSelectorOpIn, Values: []string{value}}},
		}}}}
	}).Name
}

func TestLocalDataKeepsTheMachineUntilItIsDiscarded(t *testing.T) {
	c := e2e.New(t, e2e.Terminating)
	node, zonal := c.Node(), c.Node(e2e.NodeLabel(corev1.LabelTopologyZone, c.Name))
	confinedVolume(c, corev1.LabelTopologyZone, c.Name)
	volume := confinedVolume(c, corev1.LabelHostname, node)

	c.Delete(node)
	require.False(t, v1alpha1.Committed(c.AwaitBlocked(node, v1alpha1.CauseLocalData, volume, v1alpha1.AnnotationDiscardLocalData)))
	c.Delete(zonal)
	c.AwaitGone(zonal)
	require.Empty(t, c.Machine(node).Log().Terminates())

	c.MustKubectl("annotate", "node", node, v1alpha1.AnnotationDiscardLocalData+"=true")
	requireNodeOutlivedMachine(t, c, node)
}

func TestLocalDataDoesNotBlockWhereTheMachineStays(t *testing.T) {
	c := e2e.New(t)
	node := c.Node()
	confinedVolume(c, corev1.LabelHostname, node)

	c.Delete(node)
	c.AwaitGone(node)
	require.Empty(t, c.Machine(node).Log().Calls)
}
