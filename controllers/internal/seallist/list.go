package seallist

import (
	"context"
	"maps"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sundown-dev/sundown/api/v1alpha1"
)

// List is safe for concurrent use.
type List struct {
	client client.Client
	// writing lets one write be out at a time, and trying one trial.
	writing, trying sync.Mutex
	trial           trial

	mu sync.Mutex
	// stored is the newest that has been written or watched. It has no UID while there is none.
	stored v1alpha1.SealList
	next   *batch
}

// batch is the changes for one write. An empty UID removes the name.
type batch struct {
	changes map[string]types.UID
	written sync.Once
	err     error
}

// New returns a List that has seen nothing yet.
func New(c client.Client) *List { return &List{client: c} }

// Observe takes note of the stored list, and returns the names that it adds, drops or changes.
func (l *List) Observe(list *v1alpha1.SealList, deleted bool) (changed []string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	order, err := resourceversion.CompareResourceVersion(list.ResourceVersion, l.stored.ResourceVersion)
	if list.Name != v1alpha1.SealListName || (err == nil && order < 0) {
		return nil
	}
	last := l.stored
	if l.stored = *list; deleted {
		l.stored.UID, l.stored.Nodes = "", nil
	}
	for _, nodes := range []map[string]types.UID{last.Nodes, l.stored.Nodes} {
		for name := range nodes {
			if last.Nodes[name] != l.stored.Nodes[name] {
				changed = append(changed, name)
			}
		}
	}
	return changed
}

// Entry returns the UID that is listed under the name, or "". A nil List has none.
func (l *List) Entry(node string) types.UID {
	if l == nil {
		return ""
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.stored.Nodes[node]
}

// Add returns once the node is in a list that the API server enforces. After an error, retryAt is when it is worth asking again.
func (l *List) Add(ctx context.Context, node string, uid types.UID) (retryAt time.Time, err error) {
	if retryAt, err = l.confirmEnforced(ctx); err != nil || l.Entry(node) == uid {
		return retryAt, err
	}
	if err := l.flush(ctx, l.queue(node, uid)); err != nil {
		return l.distrust(err), err
	}
	return time.Time{}, nil
}

// Remove returns once the name is off the list.
func (l *List) Remove(ctx context.Context, node string) error {
	if l.Entry(node) == "" {
		return nil
	}
	return l.flush(ctx, l.queue(node, ""))
}

// RemoveLater lets the name leave with the next write, whenever that is.
func (l *List) RemoveLater(node string) { l.queue(node, "") }

func (l *List) queue(node string, uid types.UID) *batch {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.next == nil {
		l.next = &batch{changes: map[string]types.UID{}}
	}
	l.next.changes[node] = uid
	return l.next
}

// flush has the first of a batch's callers write it, once the write before it is over.
func (l *List) flush(ctx context.Context, b *batch) error {
	b.written.Do(func() {
		l.writing.Lock()
		defer l.writing.Unlock()
		l.mu.Lock()
		last := l.stored
		l.next = nil
		l.mu.Unlock()

		list := last.DeepCopy()
		list.Nodes = map[string]types.UID{}
		maps.Copy(list.Nodes, last.Nodes)
		maps.Copy(list.Nodes, b.changes)
		maps.DeleteFunc(list.Nodes, func(_ string, uid types.UID) bool { return uid == "" })
		// The resourceVersion keeps a leader that has been replaced from unsealing a node.
		if b.err = l.client.Patch(ctx, list, client.MergeFromWithOptions(&last, client.MergeFromWithOptimisticLock{})); b.err == nil {
			l.Observe(list, false)
		}
	})
	return b.err
}
