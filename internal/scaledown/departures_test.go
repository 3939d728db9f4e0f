package scaledown_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sundown-dev/sundown/api/v1alpha1"
)

// evict leaves the pod terminating.
func (p *planning) evict(pod *corev1.Pod) {
	before, after := pod.DeepCopy(), pod.DeepCopy()
	require.NoError(p.t, p.cache.Patch(p.t.Context(), after, client.RawPatch("application/merge-patch+json", []byte(`{"metadata":{"finalizers":["test/kubelet"]}}`))))
	require.NoError(p.t, p.cache.Delete(p.t.Context(), after))
	require.NoError(p.t, p.cache.Get(p.t.Context(), client.ObjectKeyFromObject(pod), after))
	p.PodChanged(before, after)
}

func (p *planning) create(pod *corev1.Pod) {
	require.NoError(p.t, p.cache.Create(p.t.Context(), pod))
	p.PodChanged(nil, pod)
}

func TestAnEvictedPodNeedsANodeUntilItsControllerMakesAnother(t *testing.T) {
	draining := func(n *corev1.Node) { n.Labels[v1alpha1.LabelPhase] = string(v1alpha1.PhaseDraining) }
	for name, tc := range map[string]struct {
		controller string
		node       func(*corev1.Node)
		leave      func(*planning, *corev1.Pod)
	}{
		"a ReplicaSet's pod is terminating": {"ReplicaSet", draining, (*planning).evict},
		"a ReplicaSet's pod has gone":       {"ReplicaSet", draining, (*planning).remove},
		"a StatefulSet's pod has gone":      {"StatefulSet", draining, (*planning).remove},
		"kubectl drains its node":           {"ReplicaSet", func(n *corev1.Node) { n.Spec.Unschedulable = true }, (*planning).evict},
		"a taint evicts it": {"ReplicaSet", func(n *corev1.Node) {
			n.Spec.Taints = []corev1.Taint{{Key: "broken", Effect: corev1.TaintEffectNoExecute}}
		}, (*planning).evict},
		"its Node has gone too": {"Job", draining, func(p *planning, pod *corev1.Pod) {
			p.remove(pod)
			require.NoError(p.t, p.cache.Delete(p.t.Context(), p.nodes[0]))
			p.NodeChanged(pod.Spec.NodeName)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				c := &cluster{}
				tc.node(c.node("leaving", "6"))
				spare, pod := c.node("spare"), c.pods["leaving"][0]
				c.node("busy", "5")
				pod.OwnerReferences[0].Kind, pod.OwnerReferences[0].UID = tc.controller, "web"
				p := c.plan(t)
				require.Equal(t, "no room", p.check(spare))

				tc.leave(p, pod)
				require.Equal(t, "no room", p.check(spare), "the replacement does not exist yet")

				p.create(podOn("busy", "of-another-controller", "1"))
				require.Equal(t, "no room", p.check(spare))

				replacement := podOn("busy", "replacement", "1")
				replacement.OwnerReferences = pod.OwnerReferences
				p.create(replacement)
				assert.Equal(t, "goes", p.check(spare), "the two pods are counted once")
			})
		})
	}
}

func TestAnEvictedPodThatIsNeverReplacedStopsCounting(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := &cluster{}
		c.node("cordoned", "6").Spec.Unschedulable = true
		spare := c.node("spare")
		c.node("busy", "5")
		p := c.plan(t)
		p.remove(c.pods["cordoned"][0])
		p.after(5 * time.Second)
		require.Equal(t, "no room", p.check(spare))

		assert.Equal(t, []string{"spare"}, p.after(6*time.Second), "though no event has come")
		assert.Equal(t, "goes", p.check(spare))
	})
}
