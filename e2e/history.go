package e2e

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sundown-dev/sundown/api/v1alpha1"
)

// History returns every event on obj. It first lets the watch catch up with a live read, so that what is not in
// the history had not happened when History was called.
func History[T client.Object](c *Cluster, obj T) []Event[T] {
	c.t.Helper()
	live := blankOf(obj)
	err := c.Client.Get(c.ctx, client.ObjectKeyFromObject(obj), live)
	gone := apierrors.IsNotFound(err)
	if !gone {
		require.NoError(c.t, err)
	}
	events, _ := c.journal.read(keyOf(obj))
	scan(c, obj, max(0, len(events)-1), "is seen by the watch as it is now", func(e Event[T]) bool {
		if gone {
			return e.Gone
		}
		return c.revision(e.Object) >= c.revision(live)
	})

	events, _ = c.journal.read(keyOf(obj))
	history := make([]Event[T], len(events))
	for i, e := range events {
		history[i] = typed[T](e)
	}
	return history
}

// Phases returns the phases that a watcher has seen the node in, in order. A return to service is an empty phase.
func (c *Cluster) Phases(node string) []v1alpha1.Phase {
	c.t.Helper()
	var phases []v1alpha1.Phase
	for _, e := range History(c, NodeNamed(node)) {
		if phase := v1alpha1.PhaseOf(e.Object); phase != "" || len(phases) > 0 {
			phases = append(phases, phase)
		}
	}
	return slices.Compact(phases)
}

// RequireUndisturbed asserts that the pod has never been evicted or deleted.
func (c *Cluster) RequireUndisturbed(pod *corev1.Pod) {
	c.t.Helper()
	for _, e := range History(c, pod) {
		require.False(c.t, e.Gone || e.Object.DeletionTimestamp != nil, "pod %s was evicted or deleted", pod.Name)
	}
}

// RequireOrder asserts that the API server stored these states one after the other. Arrival times cannot show
// that, since each kind comes by its own watch.
func (c *Cluster) RequireOrder(states ...client.Object) {
	c.t.Helper()
	for i := 1; i < len(states); i++ {
		require.Less(c.t, c.revision(states[i-1]), c.revision(states[i]),
			"wrong order: expected\n%s\nbefore\n%s", describeObject(states[i-1]), describeObject(states[i]))
	}
}

// revision relies on the cluster having one etcd, whose revisions order the writes to all kinds.
func (c *Cluster) revision(obj client.Object) uint64 {
	c.t.Helper()
	revision, err := strconv.ParseUint(obj.GetResourceVersion(), 10, 64)
	require.NoError(c.t, err)
	return revision
}

// PodHistory returns the events on all pods that the workload has had, in the order that they were stored.
func (c *Cluster) PodHistory(workload client.Object) []Event[*corev1.Pod] {
	c.t.Helper()
	for _, pod := range c.Pods(workload) {
		History(c, pod) // so that the journal knows of the youngest too
	}
	var events []Event[*corev1.Pod]
	for _, e := range latest[*corev1.Pod](c.journal) {
		if e.Object.Namespace == c.Name && e.Object.Labels[appLabel] == workload.GetName() {
			events = append(events, History(c, e.Object)...)
		}
	}
	slices.SortStableFunc(events, func(a, b Event[*corev1.Pod]) int {
		return cmp.Compare(c.revision(a.Object), c.revision(b.Object))
	})
	return events
}
