package stories_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/e2e"
)

// localService sends external traffic only to the nodes that run the pod, or the workload's pods.
func localService(c *e2e.Cluster, behind client.Object) *corev1.Service {
	return e2e.Create(c, &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Namespace: c.Name, Name: behind.GetName()},
		Spec: corev1.ServiceSpec{
			Type: corev1.ServiceTypeLoadBalancer, ExternalTrafficPolicy: corev1.ServiceExternalTrafficPolicyLocal,
			Selector: map[string]string{"app": behind.GetName()}, Ports: []corev1.ServicePort{{Port: 80}},
		},
	})
}

func awaitOutOfLoadBalancers(c *e2e.Cluster, node string) *corev1.Node {
	return c.AwaitNode(node, "is out of the load balancers", func(n *corev1.Node) bool { return !v1alpha1.InLoadBalancers(n) })
}

func TestANodeWithALocalEndpointStaysInTheLoadBalancersUntilThatPodIsToldToStop(t *testing.T) {
	c := e2e.New(t, surging)
	node := c.Node()
	web := c.Deployment(1, e2e.StopsAfter(3*time.Second))
	old := c.Pods(web)[0]
	localService(c, web)
	c.BlockedPod(node)

	c.Delete(node)
	require.True(t, v1alpha1.InLoadBalancers(c.AwaitPhase(node, "draining")))
	c.Node()

	c.RequireOrder(c.AwaitTerminating(old).Object, awaitOutOfLoadBalancers(c, node))
}

func TestANodeLeavesTheLoadBalancersWhenItsServiceNoLongerNeedsIt(t *testing.T) {
	c := e2e.New(t)
	node := c.Node()
	pod := c.BlockedPod(node)
	service := localService(c, pod)
	c.Delete(node)
	require.True(t, v1alpha1.InLoadBalancers(c.AwaitBlocked(node, v1alpha1.CauseDisruptionBudget)))

	t.Log("a failed probe is no reason to leave")
	e2e.Edit(c, pod, e2e.Unready)
	require.True(t, v1alpha1.InLoadBalancers(c.AwaitBlocked(node, v1alpha1.CauseDisruptionBudget, "it is not Ready")))

	e2e.Edit(c, service, func(s *corev1.Service) { s.Spec.ExternalTrafficPolicy = corev1.ServiceExternalTrafficPolicyCluster })

	awaitOutOfLoadBalancers(c, node)
}

func TestALocalEndpointThatStaysGetsTheLoadBalancerDelayAfterTheDrain(t *testing.T) {
	const delay = 2 * time.Second
	c := e2e.New(t, e2e.Terminating, func(spec *v1alpha1.TerminationPolicySpec) { spec.Drain.LoadBalancerDelay = "2s" })
	node := c.Node()
	localService(c, c.DaemonSet())
	pod := c.BlockedPod(node)
	c.Delete(node)
	require.True(t, v1alpha1.InLoadBalancers(c.AwaitBlocked(node, v1alpha1.CauseDisruptionBudget)))

	unblocked := time.Now()
	c.Unblock(pod)

	call := c.AwaitTerminates(node, 1)[0]
	require.False(t, v1alpha1.InLoadBalancers(call.Live))
	require.GreaterOrEqual(t, call.At.Sub(unblocked), delay)
}
