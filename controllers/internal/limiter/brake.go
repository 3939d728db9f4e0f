package limiter

import (
	"cmp"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/internal/health"
	"github.com/sundown-dev/sundown/internal/trigger"
)

// This file has the rules that hold back automatic removals: the brake, and a policy's last Ready node.

// census counts the nodes that a policy selects. Their labels would not do: a new policy has yet to write most of them.
type census struct {
	tally health.Tally
	// serving counts the nodes that take pods, and that nobody has begun to drain or asked to.
	serving int
	// brake is as this process last worked it out. The policy's status has it a moment later, and for the next leader.
	brake *v1alpha1.Brake
	// held are the nodes to wake when the answer changes, each with what it was told.
	held map[Health]sets.Set[string]
}

// Health is what the rest of its policy means for a node's automatic removal.
type Health struct {
	// Braked is set while the brake is on, and Until once its end is known.
	Braked bool
	Until  time.Time
	// LastReady is set if the node is Ready, and no other would be left to take pods.
	LastReady bool
}

// HealthOf answers for the node, and wakes it when what holds it back has changed.
func (l *Limiter) HealthOf(node *corev1.Node) (h Health) {
	l.Observe(node)
	l.mu.Lock()
	defer l.mu.Unlock()
	e := l.entries[node.Name]
	if e == nil {
		return Health{Braked: true} // the node has just gone
	}
	c := l.censusOf(e.selectedBy)
	if h = l.healthOf(e); h != (Health{}) {
		if c.held[h] == nil {
			c.held[h] = sets.New[string]()
		}
		c.held[h].Insert(e.name)
	}
	return h
}

func (v *view) healthOf(e *entry) Health {
	h := v.brakeOf(e.selectedBy)
	h.LastReady = e.ready && v.servingBeside(e) == 0
	return h
}

func (v *view) servingBeside(e *entry) int {
	serving := v.censusOf(e.selectedBy).serving
	if e.serves() {
		serving--
	}
	return serving
}

// brakeOf is called only for a node that asks, and so never while the first list of nodes is incomplete.
func (v *view) brakeOf(name string) Health {
	policy, c := v.policies[name], v.censusOf(name)
	if policy == nil {
		return Health{}
	}
	now := time.Now()
	c.brake = c.tally.Brake(now, policy, c.brake)
	seen, stored := HealthUnder(now, c.brake), HealthUnder(now, policy.Status.Brake)
	if !stored.Braked || (seen.Braked && seen.Until.IsZero()) {
		return seen
	}
	return stored
}

// HealthUnder returns the answer that the brake alone gives. It may be nil.
func HealthUnder(now time.Time, brake *v1alpha1.Brake) Health {
	switch {
	case brake != nil && brake.Until == nil:
		return Health{Braked: true}
	case brake != nil && now.Before(brake.Until.Time):
		return Health{Braked: true, Until: brake.Until.UTC()}
	}
	return Health{}
}

// holdsBack is the last check, which is made together with the grant of a slot.
func (v *view) holdsBack(e *entry) bool {
	if !e.reason.Automatic || e.urgentTrigger || e.holds(drainNode) {
		return false
	}
	// The nodes ahead go first, so that it is the last in the queue that stays.
	queue, _ := v.queueFor(e)
	ahead, _ := slices.BinarySearchFunc(groupIn(queue, e.group), e, drainNode.order)
	return v.brakeOf(e.selectedBy).Braked || (e.reason.LeavesOneReady && e.ready && v.servingBeside(e) <= ahead)
}

func (e *entry) serves() bool {
	return e.ready && e.schedulable && !e.holds(drainNode) && (!e.terminable || e.reason.Automatic)
}

func (v *view) censusOf(policy string) *census {
	if v.censuses == nil {
		v.censuses = map[string]*census{}
	}
	if v.censuses[policy] == nil {
		v.censuses[policy] = &census{held: map[Health]sets.Set[string]{}}
	}
	return v.censuses[policy]
}

func (v *view) countInCensus(e *entry, delta int) {
	c := v.censusOf(e.selectedBy)
	if c.tally[e.class] += delta; e.serves() {
		c.serving += delta
	}
}

// classify works out what the policies make of the node. The entry must not be counted at the time.
func (v *view) classify(e *entry) {
	e.selectedBy, e.class, e.triggerIndex = "", health.LeftOut, 0
	if policy := v.selectingPolicy(e.node); policy != nil {
		e.selectedBy, e.class = policy.Name, health.Of(time.Now(), e.node, e.state, policy)
		e.triggerIndex = trigger.Index(policy, e.reason.TriggerName())
	}
}

// selectingPolicy spares clusters with no automatic removals the cost of the selectors.
func (v *view) selectingPolicy(node *corev1.Node) *v1alpha1.TerminationPolicy {
	if !slices.ContainsFunc(v.specs, func(p v1alpha1.TerminationPolicy) bool { return p.Spec.RemovesAutomatically() }) {
		return nil
	}
	return v1alpha1.PolicyFor(node, v.specs)
}

// reclassify follows an edit of the policies.
func (v *view) reclassify() {
	v.specs = nil
	for _, policy := range v.policies {
		v.specs = append(v.specs, *policy)
	}
	for _, e := range v.entries {
		v.count(e, -1)
		v.classify(e)
		v.count(e, +1)
	}
	maps.DeleteFunc(v.censuses, func(name string, _ *census) bool { return name != "" && v.policies[name] == nil })
}

// noLongerHeld returns the nodes whose answer may have changed.
func (v *view) noLongerHeld() (names []string) {
	for policy, c := range v.censuses {
		if len(c.held) == 0 && c.brake == nil {
			continue
		}
		brake := v.brakeOf(policy)
		for told, nodes := range c.held {
			changed := told.Braked != brake.Braked || !told.Until.Equal(brake.Until)
			for name := range nodes {
				// Only a node or two are ever told LastReady, but thousands may wait for the brake.
				if !changed && !told.LastReady {
					break
				}
				if e := v.entries[name]; changed || e == nil || !v.healthOf(e).LastReady {
					names = append(names, name)
					nodes.Delete(name)
				}
			}
			if len(nodes) == 0 {
				delete(c.held, told)
			}
		}
	}
	return names
}

// byAge orders two nodes that triggers remove: by the triggers' order, and then the oldest Node first.
func byAge(x, y *entry) int {
	return cmp.Or(x.triggerIndex-y.triggerIndex, trigger.OldestFirst(x.node, y.node))
}
