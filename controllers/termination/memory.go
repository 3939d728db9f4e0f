package termination

import (
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/drain"
)

// memory is what this process has seen of a node. It only saves requests and delays steps: all that
// must outlive the process is on the Node. A node has one worker at a time, so only its errands need a lock.
type memory struct {
	uid     types.UID
	removal string
	// outdated is a resourceVersion that we have written over.
	outdated string
	// failed is the last resourceVersion whose step the API server turned down.
	failed         string
	sealHoldsAt    time.Time
	unblockedSince time.Time
	residents      sets.Set[types.UID]
	errands        errands
	// marks are the last two starts of an idle clock, the older first.
	marks [2]time.Time
	// holdsRoom is set from a question to the surveyor until the end of that reconcile.
	holdsRoom bool
	// commit is the last one that this process made.
	commit string
	// told holds what has been announced.
	told sets.Set[string]
}

// markEvery lets a node be marked twice in that time.
const markEvery = time.Minute

// noteResidents remembers the pods of the first snapshot after the cordon.
func (m *memory) noteResidents(s *drain.Snapshot) {
	if m.residents != nil || s == nil || v1alpha1.PhaseOf(s.Node) != v1alpha1.PhaseDraining {
		return
	}
	m.residents = sets.New[types.UID]()
	for i := range s.Pods {
		m.residents.Insert(s.Pods[i].UID)
	}
}

// isNews reports whether this is the first time that it is asked about a subject.
func (m *memory) isNews(subject string) bool {
	if m.told.Has(subject) {
		return false
	}
	if m.told == nil {
		m.told = sets.New[string]()
	}
	m.told.Insert(subject)
	return true
}

type memories struct {
	mu     sync.Mutex
	byNode map[string]*memory
}

// recall returns the node's memory, which starts afresh with each Node of that name and each removal.
func (r *reconciler) recall(node *corev1.Node) *memory {
	state, _ := v1alpha1.ReadState(node) // the step reports an unreadable record
	r.memory.mu.Lock()
	defer r.memory.mu.Unlock()
	m := r.memory.byNode[node.Name]
	if m == nil || m.uid != node.UID || m.removal != state.Removal.ID() {
		r.evictor.Forget(node.Name)
		last := m
		if m = (&memory{uid: node.UID, removal: state.Removal.ID()}); last != nil && last.uid == node.UID {
			m.marks = last.marks
		}
		r.memory.byNode[node.Name] = m
	}
	if !v1alpha1.Sealed(node) {
		m.sealHoldsAt = time.Time{}
	} else if m.sealHoldsAt.IsZero() {
		m.sealHoldsAt = time.Now().Add(r.Settle)
	}
	return m
}

func (r *reconciler) forget(node string) {
	r.slots.Forget(node)
	r.evictor.Forget(node)
	r.memory.mu.Lock()
	defer r.memory.mu.Unlock()
	delete(r.memory.byNode, node)
}
