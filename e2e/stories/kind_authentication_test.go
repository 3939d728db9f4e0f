package stories_test

import (
	"net"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/drain"
	"github.com/sundown-dev/sundown/e2e"
	"github.com/sundown-dev/sundown/internal/webhookpath"
)

func TestOnKindAPodsReviewStartsNothingAndADeleteDrainsTheWorker(t *testing.T) {
	c := e2e.Kind(t)
	node := c.Node()
	unfinished := func(pod *corev1.Pod) { pod.Spec.Containers[0].Env = []corev1.EnvVar{{Name: "UNFINISHED", Value: "1"}} }
	workloads := []client.Object{c.Deployment(1), c.StatefulSet(1), c.Job(unfinished)}
	var pods []*corev1.Pod
	for _, workload := range workloads {
		pods = append(pods, c.AwaitReadyPods(workload, 1)...)
	}
	other := c.Node()
	c.AwaitWebhook(node)

	t.Log("a pod posts a review to the Service")
	service := "https://" + net.JoinHostPort(c.MustKubectl("get", "service", "sundown-webhook", "-n", v1alpha1.DefaultNamespace, "-o", "jsonpath={.spec.clusterIP}"), "443")
	urls := []string{service + webhookpath.Fixed, service + webhookpath.Unset, service + webhookpath.NewSecret(time.Now())}
	poster := e2e.Create(c.Cluster, c.NewPod(other, func(pod *corev1.Pod) {
		container := &pod.Spec.Containers[0]
		container.Args, container.ReadinessProbe, container.Lifecycle = append([]string{string(c.ReviewOfDelete(node))}, urls...), nil, nil
		pod.Spec.RestartPolicy = corev1.RestartPolicyOnFailure
	}))
	awaitCleanExit(c, poster)
	require.Equal(t, len(urls), strings.Count(c.MustKubectl("logs", "-n", c.Name, poster.Name), "Sundown answers only calls to the path in"))
	require.NotContains(t, e2e.Get(c.Cluster, e2e.NodeNamed(node)).Labels, v1alpha1.LabelPhase)
	for _, pod := range pods {
		require.Equal(t, node, pod.Spec.NodeName)
		c.RequireUndisturbed(pod)
	}

	t.Log("kubectl deletes the node")
	c.Delete(node)

	drained := c.AwaitPhase(node, v1alpha1.PhaseDrained)
	c.AwaitGone(node)
	require.Equal(t, wholeRemoval, c.Phases(node))
	for i, pod := range pods {
		// By UID, since the StatefulSet's next pod has the same name.
		stopped := e2e.AwaitState(c.Cluster, pod, "has stopped", func(p *corev1.Pod) bool {
			return p.UID == pod.UID && drain.Finished(p)
		})
		require.Equal(t, "preStop, then SIGTERM", stopped.Status.ContainerStatuses[0].State.Terminated.Message)
		c.RequireOrder(stopped, drained)
		require.Equal(t, other, c.AwaitReadyPods(workloads[i], 1)[0].Spec.NodeName)
	}
}
