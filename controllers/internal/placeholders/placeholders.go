package placeholders

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/sundown-dev/sundown/internal/placeholder"
)

const (
	parallelRequests = 16
	// requestTimeout outlasts the longest that a webhook may take, so that its name is in the answer.
	requestTimeout = 35 * time.Second
	// A request is repeated after a pause even if it worked: the cache may lag, or something may keep undoing it.
	firstPause, longestPause = 500 * time.Millisecond, 30 * time.Second
)

// Writer is safe for concurrent use.
type Writer struct {
	client   client.Writer
	wake     func(node string)
	requests *semaphore.Weighted

	mu    sync.Mutex
	nodes map[string]map[request]*attempt
}

// request creates the placeholder of that name, or deletes it.
type request struct {
	name    string
	deletes bool
}

type attempt struct {
	// busy lasts from the request to the end of the pause after it.
	busy    bool
	count   int
	refusal string
}

// New returns a Writer that calls wake when a node's request has been refused, or may be made again.
func New(c client.Writer, wake func(node string)) *Writer {
	return &Writer{client: c, wake: wake, requests: semaphore.NewWeighted(parallelRequests), nodes: map[string]map[request]*attempt{}}
}

// Refusals has the API server's answer for each of the node's placeholders that it would not create.
func (w *Writer) Refusals(node string) map[string]string {
	w.mu.Lock()
	defer w.mu.Unlock()
	refusals := map[string]string{}
	for r, a := range w.nodes[node] {
		if !r.deletes {
			refusals[r.name] = a.refusal
		}
	}
	return refusals
}

// Sync starts the requests that make the existing placeholders the wanted ones, and returns at once.
func (w *Writer) Sync(ctx context.Context, node string, existing []corev1.Pod, wanted placeholder.Wanted) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(existing)+len(wanted.Keep) == 0 {
		delete(w.nodes, node)
		return
	}
	for _, pod := range wanted.Create {
		w.start(ctx, node, request{name: pod.Name}, func(ctx context.Context) error { return client.IgnoreAlreadyExists(w.client.Create(ctx, pod)) })
	}
	for i := range existing {
		if pod := &existing[i]; !wanted.Keep.Has(pod.Name) {
			w.start(ctx, node, request{name: pod.Name, deletes: true}, func(ctx context.Context) error {
				return client.IgnoreNotFound(w.client.Delete(ctx, pod, client.Preconditions(metav1.Preconditions{UID: &pod.UID})))
			})
		}
	}
}

func (w *Writer) start(ctx context.Context, node string, r request, send func(context.Context) error) {
	if w.nodes[node] == nil {
		w.nodes[node] = map[request]*attempt{}
	}
	if w.nodes[node][r] == nil {
		w.nodes[node][r] = &attempt{}
	}
	a := w.nodes[node][r]
	if a.busy {
		return
	}
	a.busy, a.count = true, a.count+1
	pause := min(firstPause<<min(a.count-1, 10), longestPause)
	go func() {
		if w.requests.Acquire(ctx, 1) != nil {
			return // the process is stopping
		}
		limited, cancel := context.WithTimeout(ctx, requestTimeout)
		err := send(limited)
		cancel()
		w.requests.Release(1)

		if err != nil && r.deletes {
			log.FromContext(ctx).Error(err, "cannot delete a placeholder", "pod", r.name)
		}
		w.update(node, func() {
			if a.refusal = ""; err != nil {
				a.refusal = err.Error()
			}
		})
		time.AfterFunc(pause, func() { w.update(node, func() { a.busy = false }) })
	}()
}

func (w *Writer) update(node string, change func()) {
	w.mu.Lock()
	change()
	w.mu.Unlock()
	w.wake(node)
}
