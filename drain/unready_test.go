package drain

import (
	"context"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sundown-dev/sundown/api/v1alpha1"
)

// podLister answers every list with its pods.
type podLister struct {
	client.Reader
	pods []corev1.Pod
}

func (l podLister) List(_ context.Context, list client.ObjectList, _ ...client.ListOption) error {
	if pods, ok := list.(*corev1.PodList); ok {
		pods.Items = l.pods
	}
	return nil
}

// A cache lists in no fixed order, and naming another pod would rewrite the Node.
func TestTheSameReplacementIsNamedInAnyOrder(t *testing.T) {
	on := func(node string) podOption { return func(p *corev1.Pod) { p.Spec.NodeName = node } }
	noRoom := func(p *corev1.Pod) {
		p.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodScheduled, Reason: corev1.PodReasonUnschedulable}}
	}
	pods := []corev1.Pod{
		newPod("a-ready", on("other")), newPod("b-here", unready, on("node")), newPod("c-stopping", noRoom, deleted(0, 30)),
		newPod("d-starting", unready, on("other"), annotated(v1alpha1.AnnotationSurge, "node@1")), newPod("e-stuck", noRoom), newPod("f-stuck", noRoom),
	}
	s := snapshotOf()
	s.Node.Name = "node"
	for surged, want := range map[string]string{"": "e-stuck", "node@1": "d-starting"} {
		for i := range pods {
			got, err := s.findReplacement(t.Context(), podLister{pods: slices.Concat(pods[i:], pods[:i])}, "shop", labels.Everything(), surged)
			if err != nil || got == nil || got.Name != want {
				t.Errorf("surge %q, listed from %s on: got %v and %v, want %s", surged, pods[i].Name, got, err, want)
			}
		}
	}
}
