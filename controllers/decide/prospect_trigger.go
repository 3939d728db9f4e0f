package decide

import (
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/controllers/internal/limiter"
	"github.com/sundown-dev/sundown/drain"
)

// Surroundings is what the rest of a node's policy means for a trigger.
type Surroundings struct {
	// Brake is nil while it is off.
	Brake *v1alpha1.Brake
	// LastReady is set if no other node would be left to take pods.
	LastReady bool
}

// TriggerBlockers returns what would keep one of the policy's triggers from starting on a node that it is due for.
func TriggerBlockers(now time.Time, node *corev1.Node, policy *v1alpha1.TerminationPolicy, t *v1alpha1.Trigger, around Surroundings) []drain.Blocker {
	state, err := v1alpha1.ReadState(node)
	if err != nil {
		return []drain.Blocker{drain.BlockOnRecord(err)}
	}
	health := limiter.HealthUnder(now, around.Brake)
	health.LastReady = around.LastReady
	r := runner{in: input{View: View{Node: node, Policy: policy, Health: &health}, now: now, draft: draft{next: node.DeepCopy(), state: state}}}
	r.run(noteJoining, waitIfRecordsDiscarded, func(in input) outcome { return waitUntilTriggerMayStart(in, t) })
	return drain.SortBlockers(r.sum.blockers)
}
