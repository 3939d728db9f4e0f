package stories_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/e2e"
)

func waitsForRoom(spec *v1alpha1.TerminationPolicySpec) { spec.WaitForRoom = true }

func TestWaitForRoomSaysWhenItCannotTellAndUrgentOverridesIt(t *testing.T) {
	c := e2e.New(t, waitsForRoom)
	devices := c.Devices()
	node := devices.Node()
	web := c.Deployment(1, devices.Claim)
	pod, twin := c.Pods(web)[0], devices.Node()

	c.Delete(node)
	waiting := c.AwaitBlocked(node, v1alpha1.CauseNoRoom, pod.Name)
	require.Contains(t, waiting.Annotations[v1alpha1.AnnotationDetail], "cannot tell")
	require.Contains(t, waiting.Annotations[v1alpha1.AnnotationDetail], v1alpha1.AnnotationUrgent)
	c.RequireUndisturbed(pod)

	c.MustKubectl("annotate", "node", node, v1alpha1.AnnotationUrgent+"=true")
	c.AwaitGone(node)
	requireRunsOn(t, c, web, twin)
}

// It runs alone because it loads the controller.
func TestWaitForRoomIsNotHeldUpByScaleDownOrByPendingPods(t *testing.T) {
	const dueNodes, pendingPods, group = 100, 2000, "e2e.test/group"
	c := e2e.Exclusive(t, waitsForRoom).Cluster
	busy := c.Node()
	web := c.Deployment(1, wantsCores("5"))
	// The witness's policy checks for no room. Its removal is what "as fast as ever" is measured by.
	plain := c.Policy(c.Name+"-plain", e2e.Priority(10), func(spec *v1alpha1.TerminationPolicySpec) {
		spec.NodeSelector = v1alpha1.MatchLabels(map[string]string{group: c.Name})
	})
	witness := c.Node(e2e.NodeLabel(group, c.Name))
	c.AwaitPolicy(witness, plain.Name)
	c.Pod(witness, e2e.StopsAfter(3*time.Second))
	var due []string
	for range dueNodes {
		node := c.Node()
		due = append(due, node)
		e2e.Create(c, c.NewPod(node, wantsCores("3500m"), oneNodeEach, func(pod *corev1.Pod) { pod.Spec.NodeSelector[corev1.LabelHostname] = node }))
	}
	spare := c.Node(neverScaledDown)
	// No scheduler runs under that name. The real one would try them all again at each cordon, and starve the controller.
	ofAnotherPool := func(pod *corev1.Pod) {
		pod.Spec.NodeSelector[e2e.PoolLabel], pod.Spec.SchedulerName = "another", "another"
	}
	var creates errgroup.Group
	creates.SetLimit(8)
	for i := range pendingPods {
		pod := c.NewPod("", wantsCores(fmt.Sprint(100+i, "m")), ofAnotherPool)
		creates.Go(func() error { return c.Client.Create(t.Context(), pod) })
	}
	require.NoError(t, creates.Wait())
	makeDueTogether(c, due...)

	c.Delete(busy)
	c.Delete(witness)

	c.RequireOrder(c.AwaitPhase(busy, "draining"), c.AwaitPhase(witness, "drained"))
	c.AwaitGone(busy, witness)
	requireRunsOn(t, c, web, spare)
	for _, node := range due {
		awaitKept(t, c, node, v1alpha1.CauseNoRoom)
	}
}
