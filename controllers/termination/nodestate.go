package termination

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/controllers/decide"
	"github.com/sundown-dev/sundown/drain"
)

// nodeState is what this process has seen of a node. It only saves requests and delays steps: all that
// must outlive the process is on the Node. A node has one worker at a time, so only its calls need a lock.
type nodeState struct {
	uid     types.UID
	removal string
	// outdated is a resourceVersion that we have written over.
	outdated string
	// failed is the last resourceVersion whose step the API server turned down.
	failed      string
	sealHoldsAt time.Time
	// listedAt is when this process put the node in the SealList.
	listedAt       time.Time
	unblockedSince time.Time
	initialPods    sets.Set[types.UID]
	empty          bool
	// snapshot is that of the decision in hand, if it needed one.
	snapshot *drain.Snapshot
	calls    callResults
	// marks are the last two starts of an idle clock, the older first.
	marks [2]time.Time
	room  roomUse
	// commit is the last one that this process made.
	commit string
	// emitted holds the subjects of the Events so far.
	emitted sets.Set[string]
	// onceAccepted holds the Event to emit if the API server accepts a move.
	onceAccepted map[drain.Target]*eventsv1.Event
}

// markEvery lets a node be marked twice in that time.
const markEvery = time.Minute

// noteSnapshot remembers the snapshot, whether the node is empty, and the pods of the first snapshot after the cordon.
func (s *nodeState) noteSnapshot(snapshot *drain.Snapshot) {
	if s.snapshot = snapshot; snapshot == nil {
		return
	}
	s.empty = !slices.ContainsFunc(snapshot.Pods, func(p corev1.Pod) bool { return drain.Moves(&p) })
	if s.initialPods == nil && v1alpha1.PhaseOf(snapshot.Node) == v1alpha1.PhaseDraining {
		s.initialPods = sets.New[types.UID]()
		for i := range snapshot.Pods {
			s.initialPods.Insert(snapshot.Pods[i].UID)
		}
	}
}

// firstTime reports whether no Event has been emitted about the subject, and notes that one now is.
func (s *nodeState) firstTime(subject string) bool {
	defer s.emitted.Insert(subject)
	return !s.emitted.Has(subject)
}

// stateOf returns the node's state, which starts afresh with each Node of that name and each removal.
func (r *reconciler) stateOf(node *corev1.Node) *nodeState {
	stored, _ := v1alpha1.ReadState(node) // the decision reports an unreadable record
	r.mu.Lock()
	defer r.mu.Unlock()
	s := r.nodes[node.Name]
	if last := s; s == nil || s.uid != node.UID || s.removal != stored.Removal.ID() {
		r.evictor.Forget(node.Name)
		s = &nodeState{
			uid: node.UID, removal: stored.Removal.ID(), calls: callResults{results: map[decide.Errand]decide.Report{}},
			emitted: sets.New[string](), onceAccepted: map[drain.Target]*eventsv1.Event{},
		}
		if last != nil && last.uid == node.UID {
			s.marks = last.marks
		}
		r.nodes[node.Name] = s
	}
	if s.sealHoldsAt = cmp.Or(s.sealHoldsAt, time.Now().Add(r.Settle)); !r.sealInForce(node) {
		s.sealHoldsAt = time.Time{}
	}
	return s
}

// forget reports whether anything was known of the node.
func (r *reconciler) forget(node string) bool {
	r.reads.Forget(node)
	r.limiter.Forget(node)
	r.evictor.Forget(node)
	r.planner.Withdraw(node)
	r.mu.Lock()
	defer r.mu.Unlock()
	defer delete(r.nodes, node)
	return r.nodes[node] != nil
}
