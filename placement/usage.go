package placement

import (
	"math"
	"math/big"

	corev1 "k8s.io/api/core/v1"

	"github.com/sundown-dev/sundown/drain"
	"github.com/sundown-dev/sundown/internal/fit"
)

// Usage is how much of a node its pods have requested.
type Usage struct {
	// Resource has the highest ratio of requests to allocatable. It is CPU if nothing is requested.
	Resource corev1.ResourceName
	// Percent is that ratio, rounded down.
	Percent int
	// Pods is the number of pods that were counted. A node with none is empty.
	Pods int
}

// Below reports whether the node is used less than percent. An empty node is below every percent, 0 too.
// Rounding loses nothing here: a ratio is below a whole number exactly when its floor is.
func (u Usage) Below(percent int32) bool { return u.Pods == 0 || u.Percent < int(percent) }

// Utilization measures a node, given the pods that are bound to it, over CPU, memory and extended
// resources. It leaves out pods that stay, are terminating or, unless countFinished, have finished.
func Utilization(node *corev1.Node, pods []corev1.Pod, countFinished bool) Usage {
	usage := Usage{Resource: corev1.ResourceCPU}
	requested := fit.Amounts{}
	for i := range pods {
		pod := &pods[i]
		if drain.Stays(pod) || pod.DeletionTimestamp != nil || drain.Finished(pod) && !countFinished {
			continue
		}
		usage.Pods++
		requested.Add(fit.RequestsOf(pod), 1)
	}
	allocatable := fit.AmountsOf(node.Status.Allocatable)
	for _, name := range requested.Names() {
		if percent := percentOf(requested[name], allocatable[name]); measured(name) && percent > usage.Percent {
			usage.Resource, usage.Percent = name, percent
		}
	}
	return usage
}

func measured(name corev1.ResourceName) bool {
	return name == corev1.ResourceCPU || name == corev1.ResourceMemory || fit.Extended(name)
}

func percentOf(requested, allocatable int64) int {
	if allocatable <= 0 {
		// A device plugin that restarts reports nothing for a while. Its node is not idle.
		return 100
	}
	n := big.NewInt(requested)
	n.Mul(n, big.NewInt(100)).Quo(n, big.NewInt(allocatable))
	if n.Cmp(big.NewInt(math.MaxInt32)) > 0 {
		return math.MaxInt32
	}
	return int(n.Int64())
}
