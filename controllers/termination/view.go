package termination

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/controllers/decide"
	"github.com/sundown-dev/sundown/controllers/room"
	"github.com/sundown-dev/sundown/drain"
	"github.com/sundown-dev/sundown/internal/placeholder"
	"github.com/sundown-dev/sundown/internal/reasons"
	"github.com/sundown-dev/sundown/internal/workload"
)

// decide steps the node, fetching whatever the step asks for until it can decide.
func (r *reconciler) decide(ctx context.Context, cached client.Reader, node *corev1.Node, state *nodeState) (decide.Decision, error) {
	var policies v1alpha1.TerminationPolicyList
	if err := r.cached.List(ctx, &policies); err != nil {
		return decide.Decision{}, fmt.Errorf("list the policies: %w", err)
	}
	view := decide.View{
		Node:             node,
		Policy:           v1alpha1.PolicyFor(node, policies.Items),
		Namespace:        r.Namespace,
		PlaceholderImage: cmp.Or(r.PlaceholderImage, placeholder.DefaultImage),
		Residents:        state.initialPods,
		Attempts:         r.evictor.Attempts(node.Name),
		Reports:          state.calls.read(),
		MayMarkAt:        state.marks[0].Add(markEvery),
		CommittedHere:    v1alpha1.Committed(node) && node.Annotations[v1alpha1.AnnotationCommit] == state.commit,
		UnblockedSince:   state.unblockedSince,
		SealHoldsAt:      state.sealHoldsAt,
	}
	if view.Policy != nil {
		r.limiter.ObservePolicy(view.Policy) // its event may not have been handled yet
	}
	for {
		decision, err := decide.Step(time.Now(), view)
		if err != nil || decision.Need == decide.NeedNothing {
			state.noteSnapshot(view.Snapshot)
			return decision, err
		}
		if err := r.fetch(ctx, cached, &view, state, decision); err != nil {
			return decide.Decision{}, err
		}
	}
}

func (r *reconciler) fetch(ctx context.Context, cached client.Reader, view *decide.View, state *nodeState, asked decide.Decision) (err error) {
	node := view.Node
	switch asked.Need {
	case decide.NeedSnapshot:
		view.Snapshot, err = drain.Take(ctx, cached, node, drain.Settings{DrainSpec: asked.Settings.Drain, Namespace: r.Namespace})
		if err == nil {
			err = r.fetchBesideSnapshot(ctx, cached, view, asked.Settings)
		}
	case decide.NeedLivePods:
		view.Live = &drain.Snapshot{Node: node}
		view.Live.Pods, err = drain.PodsOn(ctx, r.live, node.Name)
	case decide.NeedLiveVersion:
		var live corev1.Node
		err = r.live.Get(ctx, client.ObjectKeyFromObject(node), &live)
		view.LiveVersion = live.ResourceVersion
	case decide.NeedTurn:
		view.Turn, view.Wait = new(r.limiter.SlotIsFree(node, asked.Settings)), r.limiter.WaitOf(node)
	case decide.NeedSlot:
		view.Slot = new(false)
		*view.Slot, err = r.limiter.ClaimSlot(ctx, node, asked.Settings)
		view.Wait = r.limiter.WaitOf(node)
	case decide.NeedSeal:
		view.MaySeal = new(r.limiter.ClaimSeal(node, r.MaxSealed))
	case decide.NeedRoom:
		view.Room = &room.Answer{}
		*view.Room, err = r.askForRoom(ctx, node, state, asked.Question)
	case decide.NeedLocalData:
		view.LocalData = new([]drain.Blocker)
		*view.LocalData, err = drain.LocalData(ctx, cached, node, asked.Settings.Provider)
	case decide.NeedPlaceholders:
		if view.Placeholders, err = placeholder.Read(ctx, cached, view.Snapshot); err == nil {
			view.Placeholders.Refusals = r.placeholders.Refusals(node.Name)
			view.Placeholders.Promised = r.handovers.Promised(node.Name, view.Placeholders.Existing)
		}
	case decide.NeedHealth:
		view.Health = new(r.limiter.HealthOf(node))
	case decide.NeedJustJoined:
		view.JustJoined = new(strings.Join(r.limiter.CreatedSince(time.Now().Truncate(time.Second)), ","))
	default:
		err = fmt.Errorf("cannot fetch need %d", asked.Need)
	}
	return err
}

// fetchBesideSnapshot reads what only some phases need to know of the node's pods.
func (r *reconciler) fetchBesideSnapshot(ctx context.Context, cached client.Reader, view *decide.View, settings v1alpha1.Settings) (err error) {
	stored, _ := v1alpha1.ReadState(view.Node) // a step asks for no snapshot if the record is unreadable
	if stored.Removal == nil {
		if stored.NotBack != nil || (stored.Phase == v1alpha1.PhaseUnderutilized && view.Policy != nil && view.Policy.Spec.Underutilized.Removes()) {
			view.Workloads, err = workload.Read(ctx, cached, view.Snapshot, stored.NotBack)
		}
		return err
	}
	if reasons.Of(stored.Removal).Verifies {
		if view.Workloads, err = workload.Read(ctx, cached, view.Snapshot, stored.Removal.Displaced); err != nil {
			return err
		}
	}
	if view.HostPathsInUse, err = drain.HostPathsInUse(ctx, cached, view.Snapshot); err != nil {
		return err
	}
	if stored.Phase == v1alpha1.PhaseTerminable || stored.Phase == v1alpha1.PhaseDraining {
		if view.LocalDataInUse, err = drain.LocalDataInUse(ctx, cached, view.Snapshot, settings.Provider); err != nil {
			return err
		}
	}
	if r.watchesServices && stored.Removal.LeftLoadBalancers.IsZero() {
		view.ServesLocalTraffic, err = drain.ServesLocalTraffic(ctx, cached, view.Snapshot.Pods, stored.Phase == v1alpha1.PhaseDraining)
	}
	return err
}
