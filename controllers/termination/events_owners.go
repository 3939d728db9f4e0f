package termination

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/controllers/decide"
	"github.com/sundown-dev/sundown/controllers/internal/ownerevents"
	"github.com/sundown-dev/sundown/drain"
	"github.com/sundown-dev/sundown/internal/workload"
)

// emitToOwners puts Events on the workloads whose pods have been moved, and on what holds the node up.
func (r *reconciler) emitToOwners(ctx context.Context, d decide.Decision, state *nodeState) {
	if len(state.onceAccepted) > 0 {
		for target, attempt := range r.evictor.Attempts(d.Node.Name) {
			if event := state.onceAccepted[target]; event != nil && attempt.Outcome == drain.Accepted {
				delete(state.onceAccepted, target)
				r.sendOnce(ctx, state, event)
			}
		}
	}
	if state.snapshot == nil || len(d.Blockers)+len(d.Moves) == 0 {
		return
	}
	stored, _ := v1alpha1.ReadState(d.Node) // the decision has just written it
	if stored.Removal == nil {
		return
	}
	removal := ownerevents.Removal{Node: d.Node, Record: stored.Removal}
	for _, blocker := range d.Blockers {
		// These two wait for a replacement, as every such drain does. The workload has its own Event.
		if blocker.Cause == v1alpha1.CauseSurge || blocker.Cause == v1alpha1.CauseRescheduling {
			continue
		}
		for _, object := range state.snapshot.Behind(blocker) {
			r.sendOnce(ctx, state, removal.Blocking(time.Now(), object, blocker))
		}
	}
	if err := r.prepareForMoves(ctx, removal, d, state); err != nil {
		log.FromContext(ctx).Error(err, "cannot tell the owners of the node's pods about the drain")
	}
}

// prepareForMoves writes each move's Event now, because the pod may be gone by the time that the move has its answer.
func (r *reconciler) prepareForMoves(ctx context.Context, removal ownerevents.Removal, d decide.Decision, state *nodeState) error {
	if len(d.Moves) == 0 {
		return nil
	}
	pods, moves := map[corev1.ObjectReference][]string{}, map[corev1.ObjectReference][]drain.Target{}
	for i := range state.snapshot.Pods {
		pod := &state.snapshot.Pods[i]
		move := slices.IndexFunc(d.Moves, func(m drain.Move) bool { return m.UID == pod.UID })
		if move < 0 && (!drain.Moves(pod) || pod.DeletionTimestamp != nil) {
			continue
		}
		owner, err := workload.Of(ctx, r.cached, pod)
		if err != nil {
			return err
		}
		if pods[owner] = append(pods[owner], pod.Name); move >= 0 {
			moves[owner] = append(moves[owner], d.Moves[move].Target)
		}
	}
	for owner, targets := range moves {
		slices.Sort(pods[owner])
		event := removal.Moved(owner, targets[0].Action, pods[owner])
		for _, target := range targets {
			state.onceAccepted[target] = event
		}
	}
	return nil
}

func (r *reconciler) sendOnce(ctx context.Context, state *nodeState, event *eventsv1.Event) {
	if state.firstTime(event.Name) {
		r.ownerEvents.Send(ctx, event)
	}
}
