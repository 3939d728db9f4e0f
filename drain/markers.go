package drain

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/sundown-dev/sundown/api/v1alpha1"
)

// Markers that people have put on pods for other tools.
const (
	karpenterDoNotDisrupt = "karpenter.sh/do-not-disrupt"
	clusterAPIDrain       = "cluster.x-k8s.io/drain"
	autoscalerSafeToEvict = "cluster-autoscaler.kubernetes.io/safe-to-evict"
	autoscalerSafeVolumes = "cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes"
)

var (
	drainLabels      = []string{v1alpha1.LabelDrain, clusterAPIDrain}
	doNotDisruptKeys = []string{v1alpha1.AnnotationDoNotDisrupt, karpenterDoNotDisrupt}
)

// Markers returns those of the pod's annotations that this package reads, for a cache that keeps no others.
func Markers(pod *corev1.Pod) map[string]string {
	var markers map[string]string
	for _, key := range []string{
		v1alpha1.AnnotationDoNotDisrupt, karpenterDoNotDisrupt, autoscalerSafeToEvict, autoscalerSafeVolumes,
		v1alpha1.AnnotationSurge, corev1.MirrorPodAnnotationKey,
	} {
		if value, ok := pod.Annotations[key]; ok {
			if markers == nil {
				markers = map[string]string{}
			}
			markers[key] = value
		}
	}
	return markers
}

// marker is a key that protects a pod, or a node.
type marker struct {
	kind, key, value string
	// unreadable markers protect too: whoever set one wanted something other than the default.
	unreadable bool
}

func (m marker) String() string {
	if m.unreadable {
		return fmt.Sprintf("%s %s has the unreadable value %.40q, which counts as protection", m.kind, m.key, m.value)
	}
	return fmt.Sprintf("%s %s=%s", m.kind, m.key, v1alpha1.Normalize(m.value))
}

// protection finds the first of the switches that is on. Labels count as well as annotations, since
// the two are easily mixed up and the mistake would cost a pod.
func protection(annotations, labels map[string]string, keys []string) (marker, bool) {
	for _, key := range keys {
		if s := v1alpha1.ReadSwitch(annotations, key); s.Protects() {
			return marker{"annotation", key, annotations[key], s == v1alpha1.Unreadable}, true
		}
		if s := v1alpha1.ReadSwitch(labels, key); s.Protects() {
			return marker{"label", key, labels[key], s == v1alpha1.Unreadable}, true
		}
	}
	return marker{}, false
}

// waitMarker finds what asks a drain to wait until the pod has finished.
func waitMarker(pod *corev1.Pod) (marker, bool) {
	if m, found := protection(pod.Annotations, pod.Labels, doNotDisruptKeys); found {
		return m, true
	}
	for _, key := range drainLabels {
		if value, ok := pod.Labels[key]; ok && v1alpha1.Normalize(value) != v1alpha1.DrainSkip {
			return marker{"label", key, value, v1alpha1.Normalize(value) != v1alpha1.DrainWaitCompleted}, true
		}
	}
	return marker{}, false
}

// skipLabel returns the key of the label that leaves the pod where it is. A pod that also asks to be
// waited for is, since that loses nothing.
func skipLabel(pod *corev1.Pod) string {
	for _, key := range drainLabels {
		if v1alpha1.Normalize(pod.Labels[key]) == v1alpha1.DrainSkip {
			if _, wait := waitMarker(pod); !wait {
				return key
			}
		}
	}
	return ""
}

// safeToEvict bears only on scale-down, as it does for cluster-autoscaler, and on what counts as a loss.
func safeToEvict(pod *corev1.Pod) v1alpha1.Switch {
	if v1alpha1.Normalize(pod.Annotations[autoscalerSafeToEvict]) == "on-completion" {
		return v1alpha1.Off
	}
	return v1alpha1.ReadSwitch(pod.Annotations, autoscalerSafeToEvict)
}

// scratchVolumes names the emptyDirs whose loss nobody has accepted. Like cluster-autoscaler, it
// leaves out those in memory.
func scratchVolumes(pod *corev1.Pod) []string {
	if safeToEvict(pod) == v1alpha1.On {
		return nil
	}
	accepted := strings.FieldsFunc(pod.Annotations[autoscalerSafeVolumes], func(r rune) bool { return r == ',' || r == ' ' })
	var names []string
	for _, v := range pod.Spec.Volumes {
		if v.EmptyDir != nil && v.EmptyDir.Medium == corev1.StorageMediumDefault && !slices.Contains(accepted, v.Name) {
			names = append(names, v.Name)
		}
	}
	return names
}
