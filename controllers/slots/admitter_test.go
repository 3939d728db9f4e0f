package slots_test

import (
	"context"
	"errors"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/controllers/slots"
)

var oneAtATime = v1alpha1.Settings{MaxConcurrent: new(intstr.FromInt32(1))}

// world plays both the watch and the API server, so that a test can make them disagree.
type world struct {
	client.Reader
	*slots.Admitter
	t        *testing.T
	version  int
	draining []string
	outage   error
	woken    []string
}

func newWorld(t *testing.T) *world {
	t.Helper()
	w := &world{t: t}
	w.Admitter = slots.New(w, func(node string) { w.woken = append(w.woken, node) })
	return w
}

func (w *world) List(_ context.Context, list client.ObjectList, _ ...client.ListOption) error {
	nodes, ok := list.(*metav1.PartialObjectMetadataList)
	require.True(w.t, ok)
	for _, name := range w.draining {
		nodes.Items = append(nodes.Items, metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Name: name}})
	}
	return w.outage
}

// show delivers a new version of a node, whose removal was requested at that second.
func (w *world) show(name string, second int64, phase v1alpha1.Phase, cause v1alpha1.Cause) *corev1.Node {
	w.version++
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, ResourceVersion: strconv.Itoa(w.version), Labels: map[string]string{
		v1alpha1.LabelPolicy: "pool", v1alpha1.LabelPhase: string(phase), v1alpha1.LabelBlockedBy: string(cause),
	}}}
	removal := &v1alpha1.Removal{Request: v1alpha1.Request{At: time.Unix(second, 0)}}
	require.NoError(w.t, v1alpha1.WriteState(node, v1alpha1.State{Phase: phase, Removal: removal}))
	w.Observe(node)
	return node
}

func (w *world) queue(name string, second int64) *corev1.Node {
	return w.show(name, second, v1alpha1.PhaseTerminable, v1alpha1.CauseConcurrency)
}

func (w *world) claim(node *corev1.Node) bool {
	granted, err := w.Claim(w.t.Context(), node, oneAtATime)
	require.NoError(w.t, err)
	return granted
}

func TestAGrantCountsBeforeTheWatchShowsIt(t *testing.T) {
	w := newWorld(t)
	a := w.queue("a", 2)
	require.True(t, w.claim(a))

	w.Observe(a)

	require.False(t, w.claim(w.queue("older", 1)))
}

func TestAnEarlierLeadersGrantCountsBeforeTheWatchShowsIt(t *testing.T) {
	w := newWorld(t)
	a, _ := w.queue("a", 1), w.queue("b", 2)
	w.draining = []string{"b"}

	require.False(t, w.claim(a))
}

func TestAStaleCopyNeitherFreesNorGetsASlot(t *testing.T) {
	w := newWorld(t)
	stale, b := w.queue("a", 2), w.queue("b", 1)
	w.show("a", 2, v1alpha1.PhaseDraining, "")

	require.False(t, w.claim(stale))
	require.False(t, w.claim(b))
}

func TestAFailedWriteKeepsItsSlotUntilTheNodeChanges(t *testing.T) {
	w := newWorld(t)
	a, b := w.queue("a", 1), w.queue("b", 2)
	require.True(t, w.claim(a))
	require.True(t, w.claim(a), "the write is tried again")
	require.False(t, w.claim(b))

	w.show("a", 1, v1alpha1.PhaseTerminable, v1alpha1.CauseHold)

	require.Equal(t, []string{"b"}, w.woken)
	require.True(t, w.claim(b))
}

func TestAFailedCountGrantsNothing(t *testing.T) {
	w := newWorld(t)
	a, _ := w.queue("a", 2), w.queue("b", 3)
	w.outage = errors.New("connection refused")

	_, err := w.Claim(t.Context(), a, oneAtATime)
	require.ErrorIs(t, err, w.outage)

	w.outage = nil
	require.True(t, w.claim(w.queue("older", 1)))
}

func TestAFreedSlotWakesOnlyTheOldestThatCanUseIt(t *testing.T) {
	w := newWorld(t)
	w.show("holder", 1, v1alpha1.PhaseDrained, "")
	w.show("refused", 2, v1alpha1.PhaseTerminable, v1alpha1.CauseAdmission)
	young, old := w.queue("a", 4), w.queue("b", 3)
	require.False(t, w.claim(old))

	w.Forget("holder")

	require.Equal(t, []string{"b"}, w.woken)
	require.False(t, w.claim(young))
	require.True(t, w.claim(old))
}

func TestALabelSetByHandIsNoGrant(t *testing.T) {
	w := newWorld(t)
	w.show("holder", 1, v1alpha1.PhaseDraining, "")
	relabelled := w.queue("a", 2)
	relabelled.Labels[v1alpha1.LabelPhase], relabelled.ResourceVersion = string(v1alpha1.PhaseDraining), "100"

	require.False(t, w.claim(relabelled))
}
