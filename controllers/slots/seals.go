package slots

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
)

// seals counts the sealed nodes of the whole cluster. The API server checks every new pod and every
// binding against each of them, so their number has a limit. It bounds a cost and keeps no promise,
// so the watch is count enough.
type seals struct {
	count   int
	waiting sets.Set[string]
}

// ClaimSeal reports whether a write that carries this resourceVersion of the node may seal it. If not,
// the node is woken when a seal comes off.
func (a *Admitter) ClaimSeal(node *corev1.Node, limit int) bool {
	a.Observe(node)
	a.mu.Lock()
	defer a.mu.Unlock()
	t := a.tickets[node.Name]
	if t == nil || t.version != node.ResourceVersion {
		return false // the write would fail, and a newer version has an event of its own
	}
	if !t.sealed && a.seals.count >= limit {
		a.seals.waiting.Insert(node.Name)
		return false
	}
	granted := *t
	granted.sealed = true
	a.replace(t, &granted)
	return true
}

// recount wakes all who wait, since any of them may have been cancelled meanwhile. Asking again costs no request.
func (s *seals) recount(old, t *ticket, wake func(node string)) {
	before := s.count
	if old != nil && old.sealed {
		s.count--
	}
	if t != nil && t.sealed {
		s.count++
	}
	if s.count < before {
		for node := range s.waiting {
			wake(node)
		}
		s.waiting.Clear()
	}
}
