package placeholder

import (
	"context"
	"fmt"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	helpers "k8s.io/component-helpers/scheduling/corev1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/drain"
)

// NodeField selects placeholders by NodeOf. A cache needs an index of this name.
const NodeField = "placeholderOf"

// NodeOf names the node whose drain the pod keeps room for, or returns "" if it is no placeholder.
func NodeOf(pod *corev1.Pod) string {
	if !metav1.HasLabel(pod.ObjectMeta, v1alpha1.LabelPlaceholder) {
		return ""
	}
	return pod.Annotations[v1alpha1.AnnotationPlaceholderNode]
}

// List returns the node's placeholders. The reader must be a cache.
func List(ctx context.Context, reader client.Reader, namespace, node string) ([]corev1.Pod, error) {
	var pods corev1.PodList
	if err := reader.List(ctx, &pods, client.InNamespace(namespace), client.MatchingFields{NodeField: node}); err != nil {
		return nil, fmt.Errorf("list the placeholders of node %s: %w", node, err)
	}
	return pods.Items, nil
}

// State is what is known of a node's placeholders.
type State struct {
	// Existing and Refusals are by name. A refusal is the API server's answer to the last attempt to create one.
	Existing map[string]*corev1.Pod
	Refusals map[string]string
	// Promised are bound, but perhaps in room that was freed for another pod's replacement.
	Promised sets.Set[string]
	// useless have ended, or are on a node that takes no more pods.
	useless sets.Set[string]
	// volumes are those of the node's pods, by claim.
	volumes map[types.NamespacedName]*corev1.PersistentVolume
}

// Read returns the State of the snapshot's node, but for Refusals and Promised. The reader must be a cache.
func Read(ctx context.Context, reader client.Reader, snapshot *drain.Snapshot) (*State, error) {
	pods, err := List(ctx, reader, snapshot.Settings.Namespace, snapshot.Node.Name)
	if err != nil {
		return nil, err
	}
	s := &State{Existing: map[string]*corev1.Pod{}, useless: sets.New[string](), volumes: map[types.NamespacedName]*corev1.PersistentVolume{}}
	for i := range pods {
		pod, host := &pods[i], &corev1.Node{}
		if s.Existing[pod.Name] = pod; pod.Spec.NodeName == "" {
			continue
		}
		if err := reader.Get(ctx, client.ObjectKey{Name: pod.Spec.NodeName}, host); client.IgnoreNotFound(err) != nil {
			return nil, fmt.Errorf("read the node of placeholder %s: %w", pod.Name, err)
		}
		if drain.Finished(pod) || !takes(host, pod) {
			s.useless.Insert(pod.Name)
		}
	}
	for name, claim := range snapshot.Claims {
		volume := &corev1.PersistentVolume{}
		if err := reader.Get(ctx, client.ObjectKey{Name: claim.Spec.VolumeName}, volume); err == nil {
			s.volumes[name] = volume
		} else if client.IgnoreNotFound(err) != nil {
			return nil, fmt.Errorf("read the volume of claim %s: %w", name, err)
		}
	}
	return s, nil
}

// takes reports whether the pod that the placeholder stands for could still have its room on the node, and stay.
func takes(node *corev1.Node, placeholder *corev1.Pod) bool {
	_, untolerated := helpers.FindMatchingUntoleratedTaint(logr.Discard(), node.Spec.Taints, placeholder.Spec.Tolerations,
		func(taint *corev1.Taint) bool { return taint.Effect != corev1.TaintEffectPreferNoSchedule }, true)
	return v1alpha1.NodeReady(node) && !v1alpha1.PhaseOf(node).Disruptive() && !untolerated && (!node.Spec.Unschedulable || drain.ToleratesCordon(placeholder))
}
