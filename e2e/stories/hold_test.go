package stories_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/e2e"
)

const (
	backupHold      = "pre-drain.sundown.dev/backup"
	logsHold        = "pre-terminate.sundown.dev/logs"
	noScaleDownMark = "cluster-autoscaler.kubernetes.io/scale-down-disabled"
)

func TestAPreDrainHoldLeavesTheNodeUntouched(t *testing.T) {
	c := e2e.New(t)
	node := c.Node(e2e.NodeAnnotation(backupHold, ""))
	pod := c.Pod(node)

	c.Delete(node)
	c.AwaitBlocked(node, v1alpha1.CauseHold, "kubectl annotate node "+node+" "+backupHold+"-")
	other := c.Node()
	c.Delete(other)
	c.AwaitGone(other)

	require.Equal(t, []v1alpha1.Phase{"terminable"}, c.Phases(node))
	held := e2e.Get(c, e2e.NodeNamed(node))
	require.False(t, held.Spec.Unschedulable)
	require.False(t, v1alpha1.Sealed(held))
	c.RequireUndisturbed(pod)

	c.MustKubectl("annotate", "node", node, backupHold+"-")
	c.AwaitGone(node)
}

func TestAPodThatComesDuringAPreTerminateHoldIsDrainedToo(t *testing.T) {
	c := e2e.New(t)
	node := c.Node(e2e.NodeAnnotation(logsHold, "shipper"))

	c.Delete(node)
	held := c.AwaitBlocked(node, v1alpha1.CauseHold, logsHold)
	require.Equal(t, v1alpha1.PhaseDrained, v1alpha1.PhaseOf(held))
	require.False(t, v1alpha1.Sealed(held), "the hold's owner may need to run a pod there")

	late := c.NewPod(node)
	c.Poll("the API server has noticed that the seal is off", func() error { return c.Client.Create(t.Context(), late) })
	e2e.AwaitState(c, late, "is ready", e2e.IsReady)
	c.RequireUndisturbed(late)
	c.MustKubectl("annotate", "node", node, logsHold+"-")

	c.RequireOrder(c.AwaitPhase(node, "draining"), e2e.AwaitDeleted(c, late).Object, c.AwaitPhase(node, "drained"))
	c.AwaitGone(node)
	require.Equal(t, []v1alpha1.Phase{"terminable", "draining", "drained", "draining", "drained", "terminated"}, c.Phases(node))
}

func TestAnEmptyNodeWaitsOutTheLoadBalancerDelay(t *testing.T) {
	c := e2e.New(t, func(spec *v1alpha1.TerminationPolicySpec) { spec.Drain.LoadBalancerDelay = "4s" })
	node := c.Node()

	asked := time.Now()
	c.Delete(node)
	require.Contains(t, c.AwaitPhase(node, "draining").Labels, corev1.LabelNodeExcludeBalancers)
	c.AwaitBlocked(node, v1alpha1.CauseLoadBalancer, "loadBalancerDelay")

	require.GreaterOrEqual(t, e2e.AwaitDeleted(c, e2e.NodeNamed(node)).At.Sub(asked), 4*time.Second)
}

func TestTheLoadBalancerDelayCountsFromTheLabel(t *testing.T) {
	c := e2e.New(t, func(spec *v1alpha1.TerminationPolicySpec) { spec.Drain.LoadBalancerDelay = "2s" })
	node := c.Node()
	c.Pod(node, e2e.StopsAfter(3*time.Second))

	c.Delete(node)
	c.AwaitGone(node)

	for _, e := range e2e.History(c, e2e.NodeNamed(node)) {
		require.NotEqual(t, v1alpha1.CauseLoadBalancer, v1alpha1.BlockedBy(e.Object), "the drain has used up the delay")
	}
}

func TestACancelRestoresTheLoadBalancerAndAutoscalerMarks(t *testing.T) {
	for name, opts := range map[string][]e2e.NodeOption{
		"absent": nil,
		"off":    {e2e.NodeLabel(corev1.LabelNodeExcludeBalancers, "false"), e2e.NodeAnnotation(noScaleDownMark, "false")},
		"on":     {e2e.NodeLabel(corev1.LabelNodeExcludeBalancers, "true"), e2e.NodeAnnotation(noScaleDownMark, "true")},
	} {
		t.Run(name, func(t *testing.T) {
			c := e2e.New(t)
			node := c.Node(opts...)
			c.BlockedPod(node)
			before := e2e.Get(c, e2e.NodeNamed(node))

			c.Delete(node)
			draining := c.AwaitPhase(node, "draining")
			require.Equal(t, "true", draining.Labels[corev1.LabelNodeExcludeBalancers])
			require.Equal(t, "true", draining.Annotations[noScaleDownMark])

			c.MustKubectl("label", "node", node, v1alpha1.LabelPhase+"-")
			after := c.AwaitInService(node)
			require.Equal(t, before.Labels, after.Labels)
			require.Equal(t, before.Annotations, after.Annotations)
		})
	}
}
