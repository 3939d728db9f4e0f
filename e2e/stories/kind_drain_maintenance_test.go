package stories_test

import (
	"net"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sundown-dev/sundown/e2e"
)

func TestOnKindAWorkerIsRestartedUnderMaintenanceAndItsServiceAnswersThroughout(t *testing.T) {
	c := e2e.Kind(t)
	node := c.Node()
	// Like any server behind a Service, it has to outlast kube-proxy's next update.
	web := c.Deployment(3, func(pod *corev1.Pod) {
		pod.Spec.Containers[0].Lifecycle = &corev1.Lifecycle{PreStop: &corev1.LifecycleHandler{Sleep: &corev1.SleepAction{Seconds: 5}}}
	})
	c.Budget(web, e2e.MaxUnavailable(1))
	service := e2e.Create(c.Cluster, &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Namespace: c.Name, Name: web.Name},
		Spec:       corev1.ServiceSpec{Selector: web.Spec.Selector.MatchLabels, Ports: []corev1.ServicePort{{Port: 8080}}},
	})
	other := c.Node()
	client := c.Pod(other, func(pod *corev1.Pod) {
		pod.Spec.Containers[0].Env = []corev1.EnvVar{{Name: "PROBE", Value: "http://" + net.JoinHostPort(service.Spec.ClusterIP, "8080") + "/ready"}}
	})
	answers := func() string {
		_, since, _ := strings.Cut(c.MustKubectl("logs", "-n", c.Name, client.Name), "200 OK\n")
		return since
	}
	c.Poll("the Service answers", func() error { return errorIf(answers() == "", "it has not yet") })

	plugin(t, c.Cluster, 0, "drain", node, "--reason=restart")
	requireMovedOneAtATime(t, c.Cluster, web, other)
	c.Restart(node)
	plugin(t, c.Cluster, 0, "uncordon", node)

	// A kubelet is not Ready for a moment after its start, so a mere preference could send the pod elsewhere.
	onlyThere := func(pod *corev1.Pod) { pod.Spec.NodeSelector = map[string]string{corev1.LabelHostname: node} }
	require.Equal(t, node, e2e.AwaitState(c.Cluster, e2e.Create(c.Cluster, c.NewPod("", onlyThere)), "is ready", e2e.IsReady).Spec.NodeName)
	log := answers()
	require.NotContains(t, log, "failed")
	t.Logf("the Service answered %d times", strings.Count(log, "200 OK"))
}
