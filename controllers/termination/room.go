package termination

import (
	"context"

	corev1 "k8s.io/api/core/v1"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/controllers/room"
)

// roomUse is what one reconcile has asked of the planner.
type roomUse struct{ proposed, checked bool }

// askForRoom takes an underutilized node past the planner's last choice and the limiter first, since those cost nothing.
func (r *reconciler) askForRoom(ctx context.Context, node *corev1.Node, state *nodeState, q room.Question) (room.Answer, error) {
	if !v1alpha1.PhaseOf(node).Leaving() {
		state.room.proposed = true
		if answer := r.planner.Propose(node, q); !answer.Yes() {
			r.limiter.ReleaseMovePods(node) // or it would hold up the node that the planner now puts first
			return answer, nil
		}
		if !q.Empty && !r.limiter.ClaimMovePods(node) {
			return room.Answer{NotAlone: true}, nil
		}
	}
	state.room.checked = true
	return r.planner.Check(ctx, node, q)
}

// settleRoom ends a reconcile. A node is a candidate only for as long as it keeps asking, and one that has not
// changed its phase gives back what it was granted for that.
func (r *reconciler) settleRoom(node *corev1.Node, state *nodeState, phaseChanged, failed bool) {
	if !state.room.proposed || failed {
		r.planner.Withdraw(node.Name)
	}
	if state.room.checked && !phaseChanged {
		r.planner.Release(node.Name)
		r.limiter.ReleaseMovePods(node)
	}
	state.room = roomUse{}
}
