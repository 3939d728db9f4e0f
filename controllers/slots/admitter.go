// Package slots paces removals: it lets only so many of a policy's nodes drain at once, and decides whose turn it is.
//
// It counts what the watch has shown, what it has granted since, and, before each grant, what the API
// server says. So a stale cache can delay a node, but never lets one too many through.
package slots

import (
	"context"
	"fmt"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sundown-dev/sundown/api/v1alpha1"
)

// Admitter hands out slots. It is safe for concurrent use.
type Admitter struct {
	live client.Reader
	wake func(node string)

	// granting makes grants one at a time, without holding up Observe for the length of a request.
	granting sync.Mutex
	mu       sync.Mutex
	tickets  map[string]*ticket
	pools    map[string]*pool
	seals    seals
}

// New returns an Admitter that knows of no node. It calls wake for a node whose turn has come.
func New(live client.Reader, wake func(node string)) *Admitter {
	return &Admitter{live: live, wake: wake, tickets: map[string]*ticket{}, pools: map[string]*pool{}, seals: seals{byPolicy: map[string]int{}}}
}

// Observe takes note of a node. One that is no newer than the last is ignored.
func (a *Admitter) Observe(node *corev1.Node) {
	a.mu.Lock()
	defer a.mu.Unlock()
	old := a.tickets[node.Name]
	if old != nil {
		if order, err := resourceversion.CompareResourceVersion(node.ResourceVersion, old.version); err == nil && order <= 0 {
			return
		}
	}
	// A grant ends here, as it should. The write that it allowed carried the old version, so either
	// this node shows that write or it will never be stored.
	t := ticketOf(node)
	if t.policy == "" && old != nil && t.active {
		t.policy = old.policy
	}
	a.replace(old, t)
}

// Forget takes note that a node is gone.
func (a *Admitter) Forget(node string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.replace(a.tickets[node], nil)
}

// Skip takes back whatever was granted to this version of the node, and takes it out of the queue until
// it changes. It is for a node whose write was refused, which would otherwise keep the rest waiting.
func (a *Admitter) Skip(node *corev1.Node) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if old := a.tickets[node.Name]; old != nil && old.version == node.ResourceVersion {
		t := ticketOf(node)
		t.policy, t.queued = old.policy, false
		a.replace(old, t)
	}
}

// Turn reports whether a slot is free for the node, and takes none.
func (a *Admitter) Turn(node *corev1.Node, settings v1alpha1.Settings) bool {
	a.Observe(node)
	a.mu.Lock()
	defer a.mu.Unlock()
	t := a.tickets[node.Name]
	if t == nil {
		return false
	}
	a.poolOf(t).settings = &settings
	return a.poolOf(t).admits(t, nil)
}

// Claim takes a slot, if it is the node's turn, for a write that carries this resourceVersion of it.
func (a *Admitter) Claim(ctx context.Context, node *corev1.Node, settings v1alpha1.Settings) (bool, error) {
	if !a.Turn(node, settings) {
		return false, nil
	}
	var live []string
	if !a.unlimited(node, settings) {
		a.granting.Lock()
		defer a.granting.Unlock()
		var err error
		if live, err = a.liveActive(ctx, node.Labels[v1alpha1.LabelPolicy]); err != nil {
			return false, err
		}
	}

	a.mu.Lock()
	defer a.mu.Unlock()
	t := a.tickets[node.Name]
	if t == nil || t.version != node.ResourceVersion || !a.poolOf(t).admits(t, live) {
		return false, nil
	}
	granted := *t
	granted.granted, granted.active, granted.queued = true, true, false
	a.replace(t, &granted)
	return true, nil
}

func (a *Admitter) unlimited(node *corev1.Node, settings v1alpha1.Settings) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	p := a.pools[node.Labels[v1alpha1.LabelPolicy]]
	return p != nil && settings.Slots(p.size) >= p.size
}

// liveActive also sees the grants of an earlier leader that the watch has yet to bring.
func (a *Admitter) liveActive(ctx context.Context, policy string) ([]string, error) {
	selector, err := labels.Parse(fmt.Sprintf("%s=%s,%s in (%s,%s)",
		v1alpha1.LabelPolicy, policy, v1alpha1.LabelPhase, v1alpha1.PhaseDraining, v1alpha1.PhaseDrained))
	if err != nil {
		return nil, fmt.Errorf("select the nodes of policy %q: %w", policy, err)
	}
	var nodes metav1.PartialObjectMetadataList
	nodes.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("NodeList"))
	if err := a.live.List(ctx, &nodes, client.MatchingLabelsSelector{Selector: selector}); err != nil {
		return nil, fmt.Errorf("count the draining nodes of policy %s: %w", policy, err)
	}
	names := make([]string, len(nodes.Items))
	for i := range nodes.Items {
		names[i] = nodes.Items[i].Name
	}
	return names, nil
}

// replace swaps a node's ticket, either of which may be nil, and wakes those whose turn that makes it.
func (a *Admitter) replace(old, t *ticket) {
	for _, next := range a.seals.replace(old, t) {
		a.wake(next.name)
	}
	var pools []*pool
	if old != nil {
		pools = append(pools, a.poolOf(old))
		a.poolOf(old).remove(old)
		delete(a.tickets, old.name)
	}
	if t != nil {
		pools = append(pools, a.poolOf(t))
		a.poolOf(t).add(t)
		a.tickets[t.name] = t
	}
	if old != nil && t != nil && old.standing == t.standing {
		return
	}
	for _, p := range slices.Compact(pools) {
		for _, next := range p.head() {
			a.wake(next.name)
		}
	}
	if old != nil && a.poolOf(old).size == 0 {
		delete(a.pools, old.policy)
	}
}

func (a *Admitter) poolOf(t *ticket) *pool {
	if a.pools[t.policy] == nil {
		a.pools[t.policy] = newPool()
	}
	return a.pools[t.policy]
}
