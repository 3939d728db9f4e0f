package stories_test

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/e2e"
)

func TestNoPodReachesASealedNode(t *testing.T) {
	c := e2e.Exclusive(t)
	ctx := t.Context()
	c.RestartController("--settle=1h") // holds the node sealed
	sealed, open := c.Node(), c.Node()
	c.Delete(sealed)
	c.AwaitSealed(sealed)
	c.Poll("the API server knows of the seal", func() error {
		if c.Client.Create(ctx, c.NewPod(sealed), client.DryRunAll) == nil {
			return errors.New("it admits a pod that names the node")
		}
		return nil
	})

	unbound := func() *corev1.Pod {
		return e2e.Create(c.Cluster, c.NewPod("", func(pod *corev1.Pod) { pod.Spec.SchedulerName = "none" }))
	}
	binding := func(pod *corev1.Pod, node string) *corev1.Binding {
		return &corev1.Binding{
			ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name},
			Target:     corev1.ObjectReference{Kind: "Node", Name: node},
		}
	}
	for way, place := range map[string]func(node string) error{
		"pods/binding": func(node string) error {
			pod := unbound()
			return c.Client.SubResource("binding").Create(ctx, pod, binding(pod, node))
		},
		"bindings":      func(node string) error { return c.Client.Create(ctx, binding(unbound(), node)) },
		"spec.nodeName": func(node string) error { return c.Client.Create(ctx, c.NewPod(node)) },
	} {
		err := place(sealed)
		require.ErrorContains(t, err, "ValidatingAdmissionPolicy", way)
		require.ErrorContains(t, err, sealed, way)
		require.NoError(t, place(open), way)
	}
	require.NoError(t, c.Client.Create(ctx, c.NewPod(sealed, e2e.Mirror)), "a mirror pod runs whether or not it is admitted")
}

func TestAnEmptyNodeWaitsWhileTooManyAreSealed(t *testing.T) {
	c := e2e.Exclusive(t, e2e.Terminating)
	c.RestartController("--max-sealed=1")
	first, next, urgent := c.Node(), c.Node(), c.Node(e2e.NodeAnnotation(v1alpha1.AnnotationUrgent, "true"))
	c.Machine(first).OnTerminate(e2e.Lingers())
	c.Delete(first)
	c.AwaitTerminates(first, 1)

	c.Delete(next)
	waiting := c.AwaitBlocked(next, v1alpha1.CauseConcurrency)
	require.Equal(t, v1alpha1.PhaseDraining, v1alpha1.PhaseOf(waiting))
	require.Contains(t, waiting.Annotations[v1alpha1.AnnotationDetail], "--max-sealed")
	c.Delete(urgent)
	requireNodeOutlivedMachine(t, c.Cluster, urgent)
	require.False(t, v1alpha1.Sealed(e2e.Get(c.Cluster, e2e.NodeNamed(next))))

	c.Machine(first).Vanish()
	requireNodeOutlivedMachine(t, c.Cluster, next)
}
