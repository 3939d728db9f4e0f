package termination

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/controllers/decide"
	"github.com/sundown-dev/sundown/controllers/metrics"
	"github.com/sundown-dev/sundown/provider"
)

func (r *reconciler) callProvider(ctx context.Context, node *corev1.Node, call decide.Call) (state provider.State, err error) {
	p, err := r.Providers.Get(call.Provider)
	if err != nil {
		return "", err
	}
	// The clock starts before the live read, so a process that freezes after it wakes up too late to call.
	ctx, cancel := context.WithTimeout(ctx, provider.CallTimeout)
	defer cancel()
	switch call.Errand {
	case decide.CheckMachine:
		state, err = p.Check(ctx, call.Machine)
	case decide.TerminateMachine:
		if call.Provider.Terminates() {
			err = r.confirmCommit(ctx, node)
		}
		if err == nil {
			state, err = p.Terminate(ctx, call.Machine)
		}
	default:
		state, err = p.Status(ctx, call.Machine)
	}
	if !errors.Is(err, errOutdated) {
		metrics.CountProviderCall(call.Provider, call.Errand, resultOf(err))
	}
	log.FromContext(ctx).V(1).Info("provider answered", "provider", call.Provider, "call", call.Errand, "state", state, "problem", err)
	return state, err
}

func resultOf(err error) metrics.Result {
	switch {
	case err == nil:
		return metrics.OK
	case provider.IsRefusal(err):
		return metrics.Refused
	}
	return metrics.Error
}

// confirmCommit makes sure, past the cache, that the commit and the machine are still those that the step saw.
func (r *reconciler) confirmCommit(ctx context.Context, node *corev1.Node) error {
	var live corev1.Node
	if err := r.live.Get(ctx, client.ObjectKeyFromObject(node), &live); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("confirm the commit: %w", err)
	}
	if live.UID != node.UID || live.Annotations[v1alpha1.AnnotationCommit] != node.Annotations[v1alpha1.AnnotationCommit] ||
		!v1alpha1.MachineOf(node).IsBehind(&live) {
		return errOutdated
	}
	return ctx.Err()
}
