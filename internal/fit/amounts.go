package fit

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/resource"
)

// Amounts holds quantities in the scheduler's units: thousandths of a CPU, and whole units of the rest.
type Amounts map[corev1.ResourceName]int64

// AmountsOf leaves out what is zero.
func AmountsOf(list corev1.ResourceList) Amounts {
	a := make(Amounts, len(list)+1)
	for name, quantity := range list {
		switch {
		case quantity.IsZero():
		case name == corev1.ResourceCPU:
			a[name] = quantity.MilliValue()
		default:
			a[name] = quantity.Value()
		}
	}
	return a
}

// RequestsOf is what the scheduler reserves for the pod, its place in the node's pod count included.
func RequestsOf(pod *corev1.Pod) Amounts {
	a := AmountsOf(resource.PodRequests(pod, resource.PodResourcesOptions{
		UseStatusResources: true,
		InPlacePodLevelResourcesVerticalScalingEnabled: true,
	}))
	a[corev1.ResourcePods] = 1
	return a
}

// Add adds b, so many times.
func (a Amounts) Add(b Amounts, times int) {
	for name, n := range b {
		a[name] += n * int64(times)
	}
}

// Names lists the resources, sorted.
func (a Amounts) Names() []corev1.ResourceName { return slices.Sorted(maps.Keys(a)) }

// Extended relies on the rule that an extended resource, unlike a built-in one, has a domain in its name.
func Extended(name corev1.ResourceName) bool { return strings.Contains(string(name), "/") }
