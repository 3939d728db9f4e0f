package placeholder

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/drain"
)

// Wanted are the placeholders that a node should have. Any other of its own is to be deleted.
type Wanted struct {
	Keep   sets.Set[string]
	Create []*corev1.Pod
}

// Reservation is how far a node's pods have room elsewhere.
type Reservation struct {
	Wanted
	// Placeholders are by the UID of their pod.
	Placeholders map[types.UID]types.NamespacedName
	// Blockers are empty once all are bound.
	Blockers []drain.Blocker
}

const fixes = "set a deadline, or turn off drain.reserveRoom"

// Reserve compares the pods that are about to need room with the placeholders that there are.
func (s *State) Reserve(pods []drain.Displaced, o Options) Reservation {
	r := Reservation{Wanted: Wanted{Keep: sets.New[string]()}, Placeholders: map[types.UID]types.NamespacedName{}}
	awaited := false
	for _, pod := range pods {
		name := NameFor(pod.Pod)
		if r.Placeholders[pod.UID] = (types.NamespacedName{Namespace: o.Namespace, Name: name}); !s.useless.Has(name) {
			r.Keep.Insert(name)
		}
		if pod.Moving {
			continue // its move frees the room
		}
		existing := s.Existing[name]
		switch {
		case existing == nil:
			r.Create = append(r.Create, For(pod.Pod, s.volumesOf(pod.Pod), o))
			if refusal := s.Refusals[name]; refusal != "" && len(r.Blockers) == 0 {
				r.block(pod.Pod, "its placeholder cannot be created; fix that, "+fixes+": "+refusal)
			}
		case s.Promised.Has(name):
			if len(r.Blockers) == 0 {
				r.block(pod.Pod, "its placeholder is on node "+existing.Spec.NodeName+", where the replacement of an evicted pod may need the room first; wait, "+fixes)
			}
		case existing.Spec.NodeName != "" && !s.useless.Has(name):
			continue
		case drain.Unschedulable(existing) && len(r.Blockers) == 0:
			r.block(pod.Pod, fmt.Sprintf("no node has room for its placeholder (%s); wait for the autoscaler, add a node, %s", drain.SchedulerSays(existing), fixes))
		}
		awaited = true
	}
	if awaited && len(r.Blockers) == 0 {
		r.Blockers = []drain.Blocker{drain.Block(v1alpha1.CauseReplacement,
			"the placeholders in namespace "+o.Namespace+" that reserve room for its pods are not all scheduled yet; wait, "+fixes)}
	}
	return r
}

// block names one pod only, since the scheduler's answers for many would rewrite the node with each.
func (r *Reservation) block(pod *corev1.Pod, why string) {
	object := "pod " + pod.Namespace + "/" + pod.Name
	blocker := drain.Block(v1alpha1.CauseReplacement, object+": "+why)
	blocker.Object = object
	r.Blockers = append(r.Blockers, blocker)
}

// volumesOf leaves out an ephemeral volume, since the replacement gets a new one wherever it lands.
func (s *State) volumesOf(pod *corev1.Pod) (volumes []*corev1.PersistentVolume) {
	for i := range pod.Spec.Volumes {
		if source := pod.Spec.Volumes[i].PersistentVolumeClaim; source != nil {
			if volume := s.volumes[types.NamespacedName{Namespace: pod.Namespace, Name: source.ClaimName}]; volume != nil {
				volumes = append(volumes, volume)
			}
		}
	}
	return volumes
}
