package e2e

import (
	"fmt"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sundown-dev/sundown/hack/localcluster/kubelet"
)

// These options control the simulated kubelets. Passed to [Edit], they work on what already runs.

// Dead stops a node's kubelet.
func Dead(node *corev1.Node) { NodeAnnotation(kubelet.Dead, "true")(node) }

// Unready makes a pod fail its readiness probe.
func Unready(pod *corev1.Pod) { PodAnnotation(kubelet.Unready, "true")(pod) }

// StartsAfter makes a pod slow to start.
func StartsAfter(d time.Duration) PodOption { return PodAnnotation(kubelet.StartAfter, d.String()) }

// StopsAfter makes a pod slow to stop, within its grace period.
func StopsAfter(d time.Duration) PodOption { return PodAnnotation(kubelet.StopAfter, d.String()) }

// Finish makes a running pod exit, as Succeeded or Failed, and waits until it has.
func (c *Cluster) Finish(pod *corev1.Pod, phase corev1.PodPhase) *corev1.Pod {
	c.t.Helper()
	Edit(c, pod, PodAnnotation(kubelet.Exit, string(phase)))
	return AwaitState(c, pod, "has "+string(phase), func(p *corev1.Pod) bool { return p.Status.Phase == phase })
}

// SetReady reports the node's Ready condition, as its kubelet would.
func (c *Cluster) SetReady(node string, ready bool) {
	c.t.Helper()
	status := corev1.ConditionFalse
	if ready {
		status = corev1.ConditionTrue
	}
	patch := fmt.Appendf(nil, `{"status":{"conditions":[{"type":"Ready","status":%q}]}}`, status)
	require.NoError(c.t, c.Client.Status().Patch(c.ctx, NodeNamed(node), client.RawPatch(types.StrategicMergePatchType, patch)))
}
