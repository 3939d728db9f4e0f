package workload

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/drain"
)

// stallLimits say how long each stall may last. The short ones only see out a scheduler's or a controller's next try.
var stallLimits = map[v1alpha1.Stall]time.Duration{
	v1alpha1.StallUnschedulable: 5 * time.Second,
	v1alpha1.StallRefused:       5 * time.Second,
	v1alpha1.StallNotCreated:    30 * time.Second,
	v1alpha1.StallUnknownOwner:  15 * time.Second,
}

// Progress is how far the workloads of a draining node have come back.
type Progress struct {
	// Record is to be stored before any pod is evicted.
	Record []v1alpha1.DisplacedWorkload
	// Back is set if each workload is as available as before, or wants fewer pods.
	Back     bool
	Blockers []drain.Blocker
	// Failure says why a workload is not going to come back while the node is cordoned; "" if none.
	Failure string
	// NotYet are the pods whose turn has not come.
	NotYet sets.Set[types.UID]
	// WakeAt is when a stall reaches its limit; zero if never.
	WakeAt time.Time
}

// Verify compares the workloads with the removal's record of them, and adds those that it lacks.
func Verify(now time.Time, workloads []*Workload, removal *v1alpha1.Removal) Progress {
	p := Progress{Back: true, NotYet: sets.New[types.UID]()}
	shortfalls := make([]*shortfall, len(workloads))
	for i, w := range workloads {
		p.Record = append(p.Record, w.recordIn(removal.Displaced))
		shortfalls[i] = w.shortfall(p.Record[i], removal.DrainStarted)
	}
	// An operator that was itself displaced can replace nothing yet.
	othersBack := !slices.ContainsFunc(shortfalls, func(s *shortfall) bool { return s != nil && s.stall != v1alpha1.StallUnknownOwner })
	for i, w := range workloads {
		record, short := &p.Record[i], shortfalls[i]
		stall := ptr.Deref(short, shortfall{}).stall
		if stall == v1alpha1.StallUnknownOwner && !othersBack {
			stall = ""
		}
		if stall != record.Stall {
			if record.Stall, record.StalledSince = stall, now; stall == "" {
				record.StalledSince = time.Time{}
			}
		}
		limit := record.StalledSince.Add(stallLimits[stall])
		if stall == v1alpha1.StallNotCreated {
			limit = limit.Add(w.minReady)
		}
		switch {
		case stall == "":
		case now.Before(limit):
			p.WakeAt = drain.Earliest(p.WakeAt, limit)
		case stall == v1alpha1.StallUnknownOwner:
			record.Unreplaced, record.Stall, record.StalledSince, short = true, "", time.Time{}, nil
		default:
			p.Failure = cmp.Or(p.Failure, w.String()+": "+short.why)
		}
		if p.Back = p.Back && short == nil; short != nil && short.why != "" {
			p.Blockers = append(p.Blockers, block(v1alpha1.CauseRescheduling, w.String(), short.why+"; "+short.fix))
		}
		p.takeTurns(w, *record, short == nil)
	}
	return p
}

// takeTurns lets one of the workload's pods go, if it is back from the last. The choice depends on nothing that changes,
// so it stays the same while that pod's eviction is on its way.
func (p *Progress) takeTurns(w *Workload, record v1alpha1.DisplacedWorkload, back bool) {
	running := w.running()
	slices.SortFunc(running, func(a, b *corev1.Pod) int { return cmp.Compare(a.Name, b.Name) })
	for i, pod := range running {
		if i > 0 || !back {
			p.NotYet.Insert(pod.UID)
		} else if w.isLastReady(pod, record.Placed) {
			p.NotYet.Insert(pod.UID)
			p.Blockers = append(p.Blockers, w.blockOnLastReady(pod))
		}
	}
}

func (w *Workload) recordIn(displaced *v1alpha1.Displaced) v1alpha1.DisplacedWorkload {
	for _, record := range ptr.Deref(displaced, v1alpha1.Displaced{}).Workloads {
		if record.UID == w.UID {
			return record
		}
	}
	record := v1alpha1.DisplacedWorkload{WorkloadReference: w.WorkloadReference, Ordinals: w.readyOrdinals()}
	if record.Placed, record.Ready = w.count(); w.wants != nil {
		record.Placed += len(w.Here) - len(w.running()) // a pod that was restarting has to find a node too
	}
	return record
}
