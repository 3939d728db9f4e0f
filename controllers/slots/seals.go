package slots

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// seals counts the sealed nodes of the whole cluster. The API server checks every new pod and every
// binding against each of them, so their number has a limit. It bounds a cost and keeps no promise,
// so the watch is count enough.
type seals struct {
	// limit is the one that a node last asked with.
	limit    int
	byPolicy map[string]int
	waiting  []*ticket // sorted
}

// ClaimSeal reports whether a write that carries this resourceVersion of the node may seal it. If not,
// the node is woken when its turn comes.
func (a *Admitter) ClaimSeal(node *corev1.Node, limit int) bool {
	a.Observe(node)
	a.mu.Lock()
	defer a.mu.Unlock()
	t := a.tickets[node.Name]
	if t == nil || t.version != node.ResourceVersion {
		return false // the write would fail, and a newer version has an event of its own
	}
	if a.seals.limit = limit; !t.sealed && !a.seals.admits(t) {
		if rank, found := slices.BinarySearchFunc(a.seals.waiting, t, compare); !found {
			a.seals.waiting = slices.Insert(a.seals.waiting, rank, t)
		}
		return false
	}
	granted := *t
	granted.sealed = true
	a.replace(t, &granted)
	return true
}

// admits always lets a policy have one seal, so that another's stuck provider cannot stop it.
func (s *seals) admits(t *ticket) bool {
	total := 0
	for _, count := range s.byPolicy {
		total += count
	}
	return total < s.limit || s.byPolicy[t.policy] == 0
}

// replace swaps a node's ticket, either of which may be nil, and returns the nodes whose turn that
// makes it. A node that has changed asks anew, if it still wants to.
func (s *seals) replace(old, t *ticket) (next []*ticket) {
	if t != nil && t.sealed {
		s.byPolicy[t.policy]++
	}
	if old == nil {
		return nil
	}
	if rank, found := slices.BinarySearchFunc(s.waiting, old, compare); found {
		s.waiting = slices.Delete(s.waiting, rank, rank+1)
	} else if !old.sealed {
		return nil
	}
	if old.sealed {
		if s.byPolicy[old.policy]--; s.byPolicy[old.policy] == 0 {
			delete(s.byPolicy, old.policy)
		}
	}

	afterwards := seals{limit: s.limit, byPolicy: maps.Clone(s.byPolicy)}
	for _, waiter := range s.waiting {
		if afterwards.admits(waiter) {
			afterwards.byPolicy[waiter.policy]++
			next = append(next, waiter)
		}
	}
	return next
}
