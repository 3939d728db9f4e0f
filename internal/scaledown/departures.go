package scaledown

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/sundown-dev/sundown/drain"
	"github.com/sundown-dev/sundown/internal/fit"
)

// replacedWithin is how long a departure counts. Its controller may be about to make another pod, but one that is
// scaling in never will.
const replacedWithin = 10 * time.Second

type departure struct {
	fit.Departure
	controller types.UID
	at         time.Time
}

// departureOf takes a pod before and after an event. after is nil if it has gone.
func departureOf(before, after *corev1.Pod) (d fit.Departure, departs bool) {
	if before.Spec.NodeName == "" || !drain.Moves(before) || metav1.GetControllerOfNoCopy(before) == nil {
		return d, false
	}
	// A kubelet reports a deleted pod as finished just before it goes.
	gone := after == nil || after.Status.Phase == corev1.PodFailed || (drain.Finished(after) && after.DeletionTimestamp != nil)
	d = fit.Departure{Pod: before, Gone: gone, Unreplaced: gone}
	if fit.ReplacedAtOnce(before) {
		d.Unreplaced = before.DeletionTimestamp == nil && (gone || after.DeletionTimestamp != nil)
	}
	return d, d.Gone || d.Unreplaced
}

// noteReplacement lets a new pod stand for the oldest departure of its controller, so that the two do not both ask for room.
func (c *Cluster) noteReplacement(created *corev1.Pod) {
	controller := metav1.GetControllerOfNoCopy(created)
	if controller == nil {
		return
	}
	if i := slices.IndexFunc(c.departures, func(d departure) bool { return d.Unreplaced && d.controller == controller.UID }); i >= 0 {
		c.departures[i].Unreplaced = false
		c.staleNodes.Insert(c.departures[i].Pod.Spec.NodeName)
	}
}

func (c *Cluster) expire() {
	for len(c.departures) > 0 && time.Since(c.departures[0].at) > replacedWithin {
		c.staleNodes.Insert(c.departures[0].Pod.Spec.NodeName)
		c.departures = c.departures[1:]
	}
}
