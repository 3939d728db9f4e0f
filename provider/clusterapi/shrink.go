package clusterapi

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/sundown-dev/sundown/provider"
)

const (
	// markSettles lets Cluster API's cache show which Machine is to go, before it shows that one has to.
	markSettles = 500 * time.Millisecond
	// waitForTurn ends a call before Sundown would report it as slow, at 15 seconds: a long queue of shrinks is no fault.
	// A call that gets its turn at the last moment needs the rest of that time for its own shrink.
	waitForTurn = 3 * time.Second
	// A shrink looks this often, and this many times, for what Cluster API does within moments. Sundown repeats a call that ends sooner.
	lookEvery, looks = 250 * time.Millisecond, 20
)

// shrunk reports whether the replicas have been lowered for the Machine.
func (t target) shrunk() bool {
	return t.set != nil && slices.Contains(t.scaled().receipts(), string(t.machine.UID))
}

// followed reports whether the set has the replicas that its MachineDeployment wants. Until then it would replace a deleted Machine.
func (t target) followed() bool {
	return t.deployment == nil || t.set.Spec.Replicas <= t.deployment.Spec.Replicas
}

// shrink takes one step after another, each from a fresh read, so that a crash or a conflict at any of them loses nothing.
// Shrinks take turns: with two Machines marked, a set could delete one for the other's decrement.
func (p *Provider) shrink(ctx context.Context, node provider.Machine) (state provider.State, err error) {
	turn, stop := context.WithTimeout(ctx, waitForTurn)
	defer stop()
	if p.shrinking.Acquire(turn, 1) != nil {
		return provider.Running, ctx.Err()
	}
	defer p.shrinking.Release(1)
	for range looks {
		var wait time.Duration
		if state, wait, err = p.shrinkStep(ctx, node); apierrors.IsConflict(err) || errors.Is(err, errNotCaughtUp) {
			wait = lookEvery
		} else if err != nil || state != provider.Running {
			return state, err
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return "", ctx.Err()
		}
	}
	return state, err
}

func (p *Provider) shrinkUnderWay() bool {
	free := p.shrinking.TryAcquire(1)
	if free {
		p.shrinking.Release(1)
	}
	return !free
}

// shrinkStep returns Running, and how long to wait, if there is a further step.
func (p *Provider) shrinkStep(ctx context.Context, node provider.Machine) (provider.State, time.Duration, error) {
	t, err := p.locate(ctx, node)
	switch {
	case err != nil || t.state != provider.Running:
		return t.state, 0, err
	case t.set == nil:
		state, err := p.remove(ctx, t, false)
		return state, 0, err
	case t.shrunk() && !t.followed():
		return provider.Running, lookEvery, nil
	case t.shrunk():
		// The set does not delete it if another Machine that is being deleted has absorbed the decrement.
		return provider.Terminating, 0, p.client.delete(ctx, t.machine, nil)
	}
	if err := p.checkRemovable(ctx, t, false); err != nil {
		return "", 0, p.unmarkIfRefused(ctx, t.machine, err)
	}
	if marked, err := p.mark(ctx, t.machine, annotationSkipDrain, annotationSkipVolumes, annotationDeleteFirst); marked || err != nil {
		return provider.Running, markSettles, p.unmarkIfRefused(ctx, t.machine, err)
	}
	return provider.Running, 0, p.unmarkIfRefused(ctx, t.machine, p.lowerReplicas(ctx, t))
}

// lowerReplicas also drops the receipts of Machines that have gone.
func (p *Provider) lowerReplicas(ctx context.Context, t target) error {
	scaled := t.scaled()
	receipts := scaled.receipts()
	if len(receipts) > 0 {
		siblings, err := p.client.owned(ctx, machineKind, t.set)
		if err != nil {
			return err
		}
		receipts = slices.DeleteFunc(receipts, func(uid string) bool {
			return !slices.ContainsFunc(siblings, func(m *object) bool { return string(m.UID) == uid })
		})
	}
	written := strings.Join(append(receipts, string(t.machine.UID)), ",")
	return p.client.patch(ctx, scaled, map[string]*string{annotationReceipts: &written}, new(scaled.Spec.Replicas-1))
}
