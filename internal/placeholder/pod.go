package placeholder

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apiresource "k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/resource"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/drain"
	"github.com/sundown-dev/sundown/internal/fit"
)

const (
	// DefaultImage is on every node already, or is a few hundred kilobytes.
	DefaultImage  = "registry.k8s.io/pause:3.10"
	priorityClass = "sundown-placeholder"
	nobody        = 65534
)

// Options are the same for all of a node's placeholders.
type Options struct {
	Namespace, Image string
	Node             *corev1.Node
	// Policy owns them, if there is one, so that an uninstall takes them along. Karpenter adds no node for a pod that a Node owns.
	Policy *v1alpha1.TerminationPolicy
}

// NameFor is fixed, so that a new leader cannot make a second placeholder for the pod.
func NameFor(pod *corev1.Pod) string { return "placeholder-" + string(pod.UID) }

// For returns the placeholder of a pod that has a controller, and uses these volumes. It has none of the pod's labels,
// volumes or identity, so no Service sends it traffic and it can reach nothing.
func For(pod *corev1.Pod, volumes []*corev1.PersistentVolume, o Options) *corev1.Pod {
	requests := resource.PodRequests(pod, resource.PodResourcesOptions{})
	// The API server wants a limit for what cannot be overcommitted.
	limits := maps.Clone(requests)
	maps.DeleteFunc(limits, func(name corev1.ResourceName, _ apiresource.Quantity) bool {
		return !fit.Extended(name) && !strings.HasPrefix(string(name), corev1.ResourceHugePagesPrefix)
	})
	placeholder := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: o.Namespace, Name: NameFor(pod), Annotations: drain.KeepsNode(),
			Labels: map[string]string{v1alpha1.LabelPlaceholder: string(metav1.GetControllerOfNoCopy(pod).UID), v1alpha1.LabelDrain: v1alpha1.DrainSkip},
		},
		Spec: corev1.PodSpec{
			Containers: []corev1.Container{{
				Name: "placeholder", Image: o.Image, Resources: corev1.ResourceRequirements{Requests: requests, Limits: limits},
				SecurityContext: &corev1.SecurityContext{
					AllowPrivilegeEscalation: new(false), ReadOnlyRootFilesystem: new(true), Capabilities: &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
				},
			}},
			SecurityContext: &corev1.PodSecurityContext{
				RunAsNonRoot: new(true), RunAsUser: new(int64(nobody)), SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
			},
			NodeSelector: maps.Clone(pod.Spec.NodeSelector), Tolerations: slices.Clone(pod.Spec.Tolerations),
			PriorityClassName: priorityClass, TerminationGracePeriodSeconds: new(int64(0)),
			AutomountServiceAccountToken: new(false), EnableServiceLinks: new(false),
		},
	}
	placeholder.Annotations[v1alpha1.AnnotationPlaceholderFor] = pod.Namespace + "/" + pod.Name
	placeholder.Annotations[v1alpha1.AnnotationPlaceholderNode] = o.Node.Name
	placeholder.Spec.Affinity = &corev1.Affinity{NodeAffinity: nodeAffinity(pod, volumes, o.Node), PodAntiAffinity: antiAffinity(pod, placeholder)}
	if o.Policy != nil {
		placeholder.OwnerReferences = []metav1.OwnerReference{{
			APIVersion: v1alpha1.GroupVersion.String(), Kind: "TerminationPolicy", Name: o.Policy.Name, UID: o.Policy.UID, Controller: new(true),
		}}
	}
	return placeholder
}
