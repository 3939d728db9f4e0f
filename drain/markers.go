package drain

import (
	"fmt"
	"slices"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sundown-dev/sundown/api/v1alpha1"
)

// Markers that people have put on pods for other tools.
const (
	karpenterDoNotDisrupt  = "karpenter.sh/do-not-disrupt"
	clusterAPIDrain        = "cluster.x-k8s.io/drain"
	autoscalerSafeToEvict  = "cluster-autoscaler.kubernetes.io/safe-to-evict"
	autoscalerSafeVolumes  = "cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes"
	autoscalerDaemonPod    = "cluster-autoscaler.kubernetes.io/daemonset-pod"
	autoscalerEvictDaemons = "cluster-autoscaler.kubernetes.io/enable-ds-eviction"
)

var (
	drainKeys        = []string{v1alpha1.LabelDrain, clusterAPIDrain}
	doNotDisruptKeys = []string{v1alpha1.AnnotationDoNotDisrupt, karpenterDoNotDisrupt}
	doNotRepairKeys  = []string{"karpenter.sh/do-not-repair", "remediation.medik8s.io/exclude-from-remediation"}
	thirdPartyKeys   = []string{
		karpenterDoNotDisrupt, clusterAPIDrain, autoscalerSafeToEvict, autoscalerSafeVolumes, autoscalerEvictDaemons, corev1.MirrorPodAnnotationKey,
		autoscalerDaemonPod, batchv1.JobIndexFailureCountAnnotation,
	}
)

// Markers returns those of the pod's annotations that Sundown reads, for a cache that keeps no others.
func Markers(pod *corev1.Pod) map[string]string {
	var markers map[string]string
	for key, value := range pod.Annotations {
		if v1alpha1.InDomain(key) || slices.Contains(thirdPartyKeys, key) {
			if markers == nil {
				markers = map[string]string{}
			}
			markers[key] = value
		}
	}
	return markers
}

// marker is a label or an annotation that says how to treat a pod, or a node.
type marker struct {
	kind, key, value string
	// setting is the value, read as a switch.
	setting v1alpha1.Switch
	// unreadable markers protect too: whoever set one wanted something other than the default.
	unreadable bool
	// until is when the marker stops protecting; zero if it never does.
	until time.Time
}

func (m marker) String() string {
	switch {
	case m.unreadable:
		return fmt.Sprintf("%s %s has the unreadable value %.40q, which counts as protection", m.kind, m.key, m.value)
	case !m.until.IsZero():
		return fmt.Sprintf("%s %s=%s protects it until %s", m.kind, m.key, v1alpha1.Normalize(m.value), Clock(m.until))
	}
	return fmt.Sprintf("%s %s=%s", m.kind, m.key, v1alpha1.Normalize(m.value))
}

// markersOf finds the keys among both annotations and labels. Every protection is read this way,
// because the two are easily mixed up, and the mistake would get a protected pod evicted.
func markersOf(object *metav1.ObjectMeta, keys ...string) []marker {
	var found []marker
	look := func(kind string, values map[string]string, key string) {
		if setting := v1alpha1.ReadSwitch(values, key); setting != v1alpha1.Unset {
			found = append(found, marker{kind: kind, key: key, value: values[key], setting: setting, unreadable: setting == v1alpha1.Unreadable})
		}
	}
	for _, key := range keys {
		look("annotation", object.Annotations, key)
		look("label", object.Labels, key)
	}
	return found
}

// duration reads the form of Karpenter's marker that protects a pod for so long after its start.
func (m marker) duration() (time.Duration, bool) {
	if m.key != karpenterDoNotDisrupt || m.setting != v1alpha1.Unreadable {
		return 0, false
	}
	parsed, err := v1alpha1.ParseDeadline(m.value)
	return parsed.After, err == nil && parsed.At.IsZero()
}

// waitMarker finds a marker that makes a drain wait for the pod at this time.
func waitMarker(pod *corev1.Pod, now time.Time) (marker, bool) {
	for _, m := range markersOf(&pod.ObjectMeta, doNotDisruptKeys...) {
		if duration, timed := m.duration(); timed {
			// The duration counts from the pod's start, so until then the protection has no end.
			if m.unreadable = false; pod.Status.StartTime != nil {
				m.until = pod.Status.StartTime.Add(duration)
			}
		}
		if m.setting.Protects() && (m.until.IsZero() || now.Before(m.until)) {
			return m, true
		}
	}
	for _, m := range markersOf(&pod.ObjectMeta, drainKeys...) {
		// "drain" is Cluster API's name for an ordinary eviction.
		if value := v1alpha1.Normalize(m.value); value != v1alpha1.DrainSkip && (m.key != clusterAPIDrain || value != "drain") {
			m.unreadable = value != v1alpha1.DrainWaitCompleted && value != "waitcompleted"
			return m, true
		}
	}
	return marker{}, false
}

// Protected reports whether a marker asks that the pod is not disrupted. It has no clock, so one that lasts for a time counts as in force.
func Protected(pod *corev1.Pod) bool {
	_, marked := waitMarker(pod, time.Time{})
	_, optedOut := findOptOut(pod, autoscalerSafeToEvict)
	return marked || optedOut
}

// skipLabel returns the key of the label that leaves the pod in place. A wait marker overrides it, as the safer choice.
func skipLabel(pod *corev1.Pod, now time.Time) string {
	for _, key := range drainKeys {
		if v1alpha1.Normalize(pod.Labels[key]) == v1alpha1.DrainSkip {
			if _, wait := waitMarker(pod, now); !wait {
				return key
			}
		}
	}
	return ""
}

// findOptOut finds a label or annotation with this key whose value is anything but true.
func findOptOut(pod *corev1.Pod, key string) (marker, bool) {
	for _, m := range markersOf(&pod.ObjectMeta, key) {
		if m.setting != v1alpha1.On {
			return m, true
		}
	}
	return marker{}, false
}

// optsIn reports whether the pod's annotation of this key is true. A label can override that, but cannot opt in.
func optsIn(pod *corev1.Pod, key string) bool {
	_, optedOut := findOptOut(pod, key)
	return !optedOut && v1alpha1.ReadSwitch(pod.Annotations, key) == v1alpha1.On
}

// emptyDirsAtRisk names the emptyDirs whose loss nobody has accepted. Like cluster-autoscaler, it
// leaves out those in memory.
func emptyDirsAtRisk(pod *corev1.Pod) []string {
	if optsIn(pod, autoscalerSafeToEvict) {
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

// ignoredMarkers describes the pod's keys that look as if they had an effect, and have none.
func ignoredMarkers(pod *corev1.Pod) []string {
	var ignored []string
	unknown := func(kind string, values map[string]string) {
		for key := range values {
			known := key == v1alpha1.AnnotationDoNotDisrupt || key == v1alpha1.LabelDrain || key == v1alpha1.AnnotationSurge
			if !known && v1alpha1.InDomain(key) {
				ignored = append(ignored, fmt.Sprintf("%s %s is unknown on a pod, and is ignored; to protect the pod, use %s", kind, key, v1alpha1.AnnotationDoNotDisrupt))
			}
		}
	}
	unknown("annotation", pod.Annotations)
	unknown("label", pod.Labels)
	for _, key := range drainKeys {
		if _, labelled := pod.Labels[key]; !labelled && v1alpha1.Normalize(pod.Annotations[key]) == v1alpha1.DrainSkip {
			ignored = append(ignored, fmt.Sprintf("annotation %s=%s is ignored; make it a label", key, v1alpha1.DrainSkip))
		}
	}
	return ignored
}
