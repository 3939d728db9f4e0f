package stories_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sundown-dev/sundown/e2e"
)

// A kubelet's last delete is two writes: the API server sets the pod's grace to 0, and then removes it. One that is
// killed in between leaves the pod behind. Admission runs before each write, so a refusal can stop there too.
func TestTheSimulatedKubeletFinishesADeleteThatBrokeOff(t *testing.T) {
	c := e2e.New(t)
	pod := c.Pod(c.Node())
	lift := denyByPolicy(t, c, []string{"pods"}, fmt.Sprintf(`request.namespace == %q && request.operation == "DELETE" &&
		(request.dryRun || oldObject.metadata.?deletionGracePeriodSeconds.orValue(1) == 0)`, c.Name),
		func() error { return c.Client.Delete(t.Context(), pod.DeepCopy(), client.DryRunAll) })

	require.NoError(t, c.Client.Delete(t.Context(), pod.DeepCopy()))
	e2e.AwaitState(c, pod, "is left with no grace", func(p *corev1.Pod) bool { return ptr.Deref(p.DeletionGracePeriodSeconds, 1) == 0 })
	lift()
	e2e.AwaitDeleted(c, pod)
}
