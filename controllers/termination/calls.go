package termination

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/controllers/decide"
	"github.com/sundown-dev/sundown/controllers/metrics"
	"github.com/sundown-dev/sundown/provider"
)

// callTimeout outlasts the longest that a webhook may take, so that its name is in the answer.
const callTimeout = 35 * time.Second

// errOutdated means that the call was made for a version of the Node that has since been replaced.
var errOutdated = errors.New("the node has changed")

// callResults are those of one removal's background calls.
type callResults struct {
	mu      sync.Mutex
	results map[decide.Errand]decide.Report
}

func (e *callResults) read() map[decide.Errand]decide.Report {
	e.mu.Lock()
	defer e.mu.Unlock()
	return maps.Clone(e.results)
}

func (e *callResults) update(kind decide.Errand, change func(*decide.Report)) {
	e.mu.Lock()
	defer e.mu.Unlock()
	result := e.results[kind]
	change(&result)
	e.results[kind] = result
}

// dispatch makes the call in the background, and wakes the node with the answer.
func (r *reconciler) dispatch(ctx context.Context, node *corev1.Node, e *callResults, call decide.Call) {
	e.update(call.Errand, func(result *decide.Report) { result.Out = time.Now() })
	go func() {
		ctx, cancel := context.WithTimeout(ctx, callTimeout)
		defer cancel()
		state, err := r.perform(ctx, node, call)
		e.update(call.Errand, func(result *decide.Report) {
			if result.Out = (time.Time{}); !errors.Is(err, errOutdated) {
				*result = result.After(time.Now(), call, state, err)
			}
		})
		if errors.Is(err, errOutdated) {
			// The newer version's event may have come while the call was out, or may be a while yet.
			time.AfterFunc(100*time.Millisecond, func() { r.waker.wake(node.Name) })
			return
		}
		r.waker.wake(node.Name)
	}()
}

func (r *reconciler) perform(ctx context.Context, node *corev1.Node, call decide.Call) (provider.State, error) {
	switch call.Errand {
	case decide.TryDelete:
		return "", r.cached.Delete(ctx, node, client.DryRunAll)
	case decide.Delete:
		return "", r.deleteNode(ctx, node)
	default:
		return r.callProvider(ctx, node, call)
	}
}

func (r *reconciler) deleteNode(ctx context.Context, node *corev1.Node) error {
	err := r.cached.Delete(ctx, node, client.Preconditions{UID: &node.UID, ResourceVersion: &node.ResourceVersion})
	// A webhook can refuse with a conflict too, so see whether this was one.
	if apierrors.IsConflict(err) && r.outdated(ctx, node) {
		return errOutdated
	}
	return client.IgnoreNotFound(err)
}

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
