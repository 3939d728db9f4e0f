package limiter

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/internal/roll"
)

// Limiter is safe for concurrent use. A grant is for a write that carries that resourceVersion of the node.
type Limiter struct {
	live client.Reader
	wake func(node string)
	// granting makes the grants of slots one at a time, without holding mu for the length of a request.
	granting, mu sync.Mutex
	view
}

// New returns a Limiter that knows of no node.
func New(live client.Reader, wake func(node string)) *Limiter {
	return &Limiter{live: live, wake: wake, view: view{entries: map[string]*entry{}, pools: map[string]*pool{}, policies: map[string]*v1alpha1.TerminationPolicy{}}}
}

// Observe takes note of a node. One that is no newer than the last is ignored.
func (l *Limiter) Observe(node *corev1.Node) {
	// The cache's copy takes the place of the answer to a write, which has not been trimmed.
	l.update(node, func(e *entry) { e.node = node })
}

// Report takes note of what has been decided for the node.
func (l *Limiter) Report(node *corev1.Node, status Status) {
	l.update(node, func(e *entry) { e.Status, e.waitsForSlot = status, status.Waiting && e.terminable })
}

// Revoke is for a node whose write was refused. It loses its grants and its place, so that the rest need not wait.
func (l *Limiter) Revoke(node *corev1.Node) {
	l.update(node, func(e *entry) { e.granted, e.Blocked = [actionCount]bool{}, true })
}

// Forget takes note that a node is gone.
func (l *Limiter) Forget(node string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if e := l.entries[node]; e != nil {
		l.replace(e, nil)
		l.wakeAllowed()
	}
}

// SlotIsFree reports whether the node may drain, and grants nothing.
func (l *Limiter) SlotIsFree(node *corev1.Node, settings v1alpha1.Settings) (free bool) {
	l.update(node, func(e *entry) {
		l.configure(e.policy, settings)
		free = l.ask(e, drainNode, 0)
	})
	return free
}

// ClaimSlot reports whether the node may drain.
func (l *Limiter) ClaimSlot(ctx context.Context, node *corev1.Node, settings v1alpha1.Settings) (granted bool, err error) {
	if !l.SlotIsFree(node, settings) {
		return false, nil
	}
	var limited, waits bool
	l.update(node, func(e *entry) {
		limited, waits = settings.RollBy != "" || l.balanceOf(e.policy).slots < l.pools[e.policy].size, e.waitsForReplacements
	})
	var draining []metav1.PartialObjectMetadata
	if policy := node.Labels[v1alpha1.LabelPolicy]; limited || waits {
		l.granting.Lock()
		defer l.granting.Unlock()
		// In this order, since a node is in its policy's account before it stops draining.
		if draining, err = l.listDraining(ctx, policy); err == nil && waits {
			err = l.readPolicy(ctx, policy)
		}
		if err != nil {
			return false, err
		}
	}
	l.update(node, func(e *entry) {
		unseen := slices.DeleteFunc(draining, func(n metav1.PartialObjectMetadata) bool {
			seen := l.entries[n.Name]
			return seen != nil && seen.policy == e.policy && (seen.holds(drainNode) || seen.retained)
		})
		count := len(unseen)
		if e.group != "" && slices.ContainsFunc(unseen, func(n metav1.PartialObjectMetadata) bool { return roll.GroupOf(n.Labels, false, settings) != e.group }) {
			count = l.balanceOf(e.policy).slots
		}
		granted = l.claim(e, drainNode, count)
	})
	return granted, nil
}

// ClaimSeal reports whether the node may be sealed. The limit bounds a cost and keeps no promise, so the watch is count enough.
func (l *Limiter) ClaimSeal(node *corev1.Node, limit int) (granted bool) {
	l.update(node, func(e *entry) {
		l.maxSealed = limit
		granted = e.sealed || l.claim(e, sealNode, 0)
	})
	return granted
}

// ClaimMovePods reports whether the node may be the one scale-down that is moving pods.
func (l *Limiter) ClaimMovePods(node *corev1.Node) (granted bool) {
	l.update(node, func(e *entry) { granted = l.claim(e, movePods, 0) })
	return granted
}

// ReleaseMovePods is for a node that has not made the write that it claimed that for, or no longer asks. It leaves the queue too.
func (l *Limiter) ReleaseMovePods(node *corev1.Node) {
	l.update(node, func(e *entry) { e.granted[movePods], e.refused[movePods] = false, false })
}

// WaitOf says why the node gets no slot.
func (l *Limiter) WaitOf(node *corev1.Node) (wait Wait) {
	l.update(node, func(e *entry) { wait = l.waitOf(e) })
	return wait
}

// CreatedSince lists, sorted, the UIDs of the nodes whose creation time is no earlier than that.
func (l *Limiter) CreatedSince(t time.Time) (uids []string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, e := range l.entries {
		if !e.created.Before(t) {
			uids = append(uids, string(e.uid))
		}
	}
	slices.Sort(uids)
	return uids
}

// ObservePolicy takes note of a policy. One that is no newer than the last is ignored.
func (l *Limiter) ObservePolicy(policy *v1alpha1.TerminationPolicy) {
	l.mu.Lock()
	defer l.mu.Unlock()
	last := l.policies[policy.Name]
	if last != nil {
		if order, err := resourceversion.CompareResourceVersion(policy.ResourceVersion, last.ResourceVersion); err == nil && order <= 0 {
			return
		}
	}
	if l.policies[policy.Name] = policy; last == nil || last.Generation != policy.Generation || last.UID != policy.UID {
		l.reclassify()
	}
	l.policyChanged(policy.Name)
}

// ForgetPolicy takes note that a policy is gone.
func (l *Limiter) ForgetPolicy(name string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.policies, name)
	l.reclassify()
	l.policyChanged(name)
}

func (l *Limiter) policyChanged(policy string) {
	if p := l.pools[policy]; p != nil {
		p.balance = nil
	}
	l.wakeAllowed()
}

// ask says yes again after a grant, since the write may have failed.
func (l *Limiter) ask(e *entry, a action, unseen int) bool {
	if e.granted[a] || l.allows(l.entries[e.name], a, unseen) {
		return true
	}
	e.refused[a], e.Waiting = true, true
	return false
}

func (l *Limiter) claim(e *entry, a action, unseen int) bool {
	e.granted[a] = l.ask(e, a, unseen)
	return e.granted[a]
}

// listDraining also sees the grants of an earlier leader that the watch has yet to bring.
func (l *Limiter) listDraining(ctx context.Context, policy string) ([]metav1.PartialObjectMetadata, error) {
	selector, err := labels.Parse(fmt.Sprintf("%s=%s,%s in (%s,%s)", v1alpha1.LabelPolicy, policy, v1alpha1.LabelPhase, v1alpha1.PhaseDraining, v1alpha1.PhaseDrained))
	if err != nil {
		return nil, fmt.Errorf("select the nodes of policy %q: %w", policy, err)
	}
	var nodes metav1.PartialObjectMetadataList
	nodes.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("NodeList"))
	if err := l.live.List(ctx, &nodes, client.MatchingLabelsSelector{Selector: selector}); err != nil {
		return nil, fmt.Errorf("count the draining nodes of policy %s: %w", policy, err)
	}
	return nodes.Items, nil
}

// readPolicy lists, since Sundown may not get a policy.
func (l *Limiter) readPolicy(ctx context.Context, name string) error {
	var policies v1alpha1.TerminationPolicyList
	if err := l.live.List(ctx, &policies, client.MatchingFields{metav1.ObjectNameField: name}); err != nil {
		return fmt.Errorf("read the replacements that policy %s is owed: %w", name, err)
	}
	for i := range policies.Items {
		l.ObservePolicy(&policies.Items[i])
	}
	return nil
}

// update changes a copy of the node's entry and stores it. It does nothing if a newer version is known, which has an event of its own.
func (l *Limiter) update(node *corev1.Node, change func(*entry)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	old := l.entries[node.Name]
	current := old
	if old == nil || old.version != node.ResourceVersion {
		current = entryOf(node, old)
		l.classify(current)
	}
	if old != nil {
		if order, err := resourceversion.CompareResourceVersion(current.version, old.version); err == nil && order < 0 {
			return
		}
	}
	l.replace(old, current)
	changed := *current
	change(&changed)
	if l.replace(current, &changed); old == nil || old.position() != changed.position() {
		l.wakeAllowed()
	}
}

// wakeAllowed wakes the waiting nodes at the head of each queue.
func (l *Limiter) wakeAllowed() {
	maps.DeleteFunc(l.pools, func(_ string, p *pool) bool { return p.size == 0 })
	for _, node := range l.noLongerHeld() {
		l.wake(node)
	}
	for policy, p := range l.pools {
		l.wakeHead(p.queues[sealNode], sealNode)
		l.wakeHead(p.queues[movePods], movePods)
		if p.settings == nil {
			continue
		}
		owed := l.balanceOf(policy).owed
		if l.wakeHead(l.nextGroup(policy, p.queues[drainNode], owed), drainNode); len(owed) > 0 {
			l.wakeHead(l.nextGroup(policy, p.unhindered, nil), drainNode)
		}
		for _, node := range l.outOfDate(policy) {
			l.wake(node)
		}
	}
}

func (l *Limiter) wakeHead(queue []*entry, a action) {
	for _, e := range queue {
		// A node that is held back has to leave the queue, or those behind it would wait too.
		if !l.withinLimits(e, a, 0) {
			return
		}
		if e.Waiting {
			e.Waiting = false
			l.wake(e.name)
		}
	}
}
