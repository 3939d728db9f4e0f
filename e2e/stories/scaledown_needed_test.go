package stories_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/e2e"
)

// These stories are about nodes that look idle, and that something is about to need.

func TestScaleDownKeepsTheNodeOfAPodThatIsRestarting(t *testing.T) {
	c := e2e.New(t)
	node := c.Node()
	db := c.StatefulSet(1, wantsCores("4"), e2e.Grace(time.Hour), e2e.StopsAfter(time.Hour))
	pod := c.Pods(db)[0]
	busyNode(c)
	c.EditPolicy(removesIdle())

	require.NoError(t, c.Client.Delete(t.Context(), pod.DeepCopy()))
	awaitKept(t, c, node, v1alpha1.CauseNoRoom, pod.Name)

	// For a moment there is no pod at all. A quota draws that moment out, until scale-down has taken another node.
	quota := refuseNewPods(t, c)
	e2e.Edit(c, pod, e2e.StopsAfter(0))
	e2e.AwaitDeleted(c, pod)
	c.AwaitGone(c.Node(takesNoPods))
	requireNeverLeft(t, c, node)
	require.NoError(t, c.Client.Delete(t.Context(), quota))

	require.NotEqual(t, pod.UID, requireRunsOn(t, c, db, node).UID)
	c.AwaitInService(node)
	requireNeverLeft(t, c, node)
}

func TestScaleDownKeepsTheNodeOfAPodThatItsStatefulSetHasYetToCreate(t *testing.T) {
	c := e2e.New(t)
	c.Node(neverScaledDown)
	db := c.StatefulSet(1, wantsCores("5"))
	first := c.Pods(db)[0]
	node := c.Node()
	scaleTo(c, db, 2)
	second := c.AwaitReadyPods(db, 2)[1]
	c.EditPolicy(removesIdle())

	// The StatefulSet creates its second pod only while its first is Ready.
	makeUnready(c, first)
	awaitReadyReplicas(c, db, 1)
	require.NoError(t, c.Client.Delete(t.Context(), second.DeepCopy()))
	e2e.AwaitDeleted(c, second)
	awaitKept(t, c, node, v1alpha1.CauseNoRoom, db.Name)
	makeReady(c, first)

	require.Equal(t, node, c.AwaitReadyPods(db, 2)[1].Spec.NodeName)
	requireNeverLeft(t, c, node)
}

func TestScaleDownKeepsTheOnlyPlaceForADeadNodesPods(t *testing.T) {
	c := e2e.New(t)
	dead := c.Node()
	web := c.Deployment(1, wantsCores("4"))
	pod := c.Pods(web)[0]
	spare := c.Node()
	busyNode(c)
	e2e.Edit(c, e2e.NodeNamed(dead), e2e.Dead)
	c.AwaitNode(dead, "is tainted as unreachable", func(n *corev1.Node) bool { return hasTaint(n, corev1.TaintNodeUnreachable) })

	c.EditPolicy(removesIdle())
	awaitKept(t, c, spare, v1alpha1.CauseNoRoom, pod.Name)

	// Kubernetes does this itself after five minutes.
	require.NoError(t, c.Client.Delete(t.Context(), pod.DeepCopy()))
	requireRunsOn(t, c, web, spare)
	c.AwaitInService(spare)
	requireNeverLeft(t, c, spare)
}

func TestScaleDownKeepsANodeThatSomeoneDrainedByHand(t *testing.T) {
	const terminateAfter = 3 * time.Second
	c := e2e.New(t)
	node := c.Node()
	web := c.Deployment(1, wantsCores("1"))
	busy := busyNode(c)
	c.MustKubectl("drain", node)
	requireRunsOn(t, c, web, busy)
	witness := c.Node()

	c.EditPolicy(marksIdle(func(u *v1alpha1.UnderutilizedSpec) { u.TerminateAfter = v1alpha1.Duration(terminateAfter.String()) }))
	awaitKept(t, c, node, v1alpha1.CauseDoNotDisrupt, "cordon")
	c.AwaitGone(witness)
	requireNeverLeft(t, c, node)

	uncordoned := time.Now()
	c.MustKubectl("uncordon", node)
	started := removalOn(t, c.AwaitPhase(node, "terminable")).At
	require.GreaterOrEqual(t, started.Sub(uncordoned), terminateAfter, "the idle clock restarts at the uncordon")
	c.AwaitGone(node)
}

func TestScaleDownKeepsTheOnlySpareWithADeviceThatADrainNeeds(t *testing.T) {
	c := e2e.New(t)
	devices := c.Devices()
	leaving := devices.Node()
	web := c.Deployment(1, devices.Claim)
	pod, budget := c.Pods(web)[0], c.Budget(web, e2e.MinAvailable(1))
	spare := devices.Node()
	busyNode(c)
	c.Delete(leaving)
	c.AwaitBlocked(leaving, v1alpha1.CauseDisruptionBudget)

	c.EditPolicy(removesIdle())
	awaitKept(t, c, spare, v1alpha1.CauseNoRoom, pod.Name)

	e2e.Edit(c, budget, e2e.MinAvailable(0))
	c.AwaitGone(leaving)
	requireRunsOn(t, c, web, spare)
	requireNeverLeft(t, c, spare)
}

func takesNoPods(node *corev1.Node) {
	node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: "e2e.test/reserved", Effect: corev1.TaintEffectNoSchedule})
}

func hasTaint(node *corev1.Node, key string) bool {
	return slices.ContainsFunc(node.Spec.Taints, func(taint corev1.Taint) bool { return taint.Key == key })
}

// awaitReadyReplicas waits until the StatefulSet's controller counts exactly so many Ready pods.
func awaitReadyReplicas(c *e2e.Cluster, set *appsv1.StatefulSet, ready int32) {
	c.Poll(set.Name+" has counted its ready pods", func() error {
		if status := e2e.Get(c, set).Status; status.ReadyReplicas != ready || status.Replicas != *e2e.Get(c, set).Spec.Replicas {
			return fmt.Errorf("it counts %d of %d", status.ReadyReplicas, status.Replicas)
		}
		return nil
	})
}
