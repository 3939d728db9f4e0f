package termination

import (
	"context"
	"errors"
	"maps"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sundown-dev/sundown/controllers/decide"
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
	if e.results == nil {
		e.results = map[decide.Errand]decide.Report{}
	}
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
