package limiter

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sundown-dev/sundown/api/v1alpha1"
)

// cluster is a Limiter, and the API server that it asks.
type cluster struct {
	client.Reader
	*Limiter
	t       *testing.T
	stored  map[string]*corev1.Node
	version int
	lists   int
	listErr error
	woken   []string
}

func newCluster(t *testing.T) *cluster {
	t.Helper()
	c := &cluster{t: t, stored: map[string]*corev1.Node{}}
	c.Limiter = New(c, func(node string) { c.woken = append(c.woken, node) })
	return c
}

func (c *cluster) List(_ context.Context, list client.ObjectList, options ...client.ListOption) error {
	nodes, ok := list.(*metav1.PartialObjectMetadataList)
	if !ok {
		return fmt.Errorf("unexpected read of %T", list)
	}
	c.lists++
	for _, node := range c.stored {
		if (&client.ListOptions{}).ApplyOptions(options).LabelSelector.Matches(labels.Set(node.Labels)) {
			nodes.Items = append(nodes.Items, metav1.PartialObjectMetadata{ObjectMeta: node.ObjectMeta})
		}
	}
	return c.listErr
}

// shape is what matters of a node to the limiter.
type shape struct {
	phase             v1alpha1.Phase
	automatic, sealed bool
}

// store writes a new version of the node, which the watch has yet to show. Nodes queue in the order of their names.
func (c *cluster) store(name string, s shape) *corev1.Node {
	c.version++
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{
		Name: name, ResourceVersion: strconv.Itoa(c.version), Labels: map[string]string{v1alpha1.LabelPolicy: "default", v1alpha1.LabelPhase: string(s.phase)},
	}}
	state := v1alpha1.State{Phase: s.phase, Since: noon.Add(time.Duration(name[0]) * time.Second)}
	if s.phase.Leaving() {
		state.Removal = &v1alpha1.Removal{Request: v1alpha1.Request{At: state.Since}, Automatic: s.automatic}
	}
	require.NoError(c.t, v1alpha1.WriteState(node, state))
	v1alpha1.SetSealed(node, s.sealed)
	c.stored[name] = node
	return node
}

func (c *cluster) show(name string, s shape) *corev1.Node {
	node := c.store(name, s)
	c.Observe(node)
	return node
}

func (c *cluster) claimSlot(node *corev1.Node) bool {
	granted, err := c.ClaimSlot(c.t.Context(), node, maxConcurrent("1"))
	require.NoError(c.t, err)
	return granted
}

// claim is one of the limits, set to let one node through.
type claim struct {
	ask func(*cluster, *corev1.Node) bool
	// A node's shape before it asks, once it has used its grant, and once it needs it no more.
	before, using, after shape
}

func forEachClaim(t *testing.T, story func(t *testing.T, c *cluster, limit claim, first, second *corev1.Node)) {
	t.Helper()
	for name, limit := range map[string]claim{
		"slot": {
			(*cluster).claimSlot,
			shape{phase: v1alpha1.PhaseTerminable}, shape{phase: v1alpha1.PhaseDrained}, shape{phase: v1alpha1.PhaseTerminated},
		},
		"seal": {
			func(c *cluster, node *corev1.Node) bool { return c.ClaimSeal(node, 1) },
			shape{phase: v1alpha1.PhaseDraining}, shape{phase: v1alpha1.PhaseDrained, sealed: true}, shape{phase: v1alpha1.PhaseDrained},
		},
		"scale-down": {
			(*cluster).ClaimMovePods,
			shape{phase: v1alpha1.PhaseUnderutilized}, shape{phase: v1alpha1.PhaseDraining, automatic: true}, shape{phase: v1alpha1.PhaseDrained, automatic: true},
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t)
			first, second := c.show("a", limit.before), c.show("b", limit.before)
			require.True(t, limit.ask(c, first))
			story(t, c, limit, first, second)
		})
	}
}

func TestAGrantCountsBeforeTheWatchShowsItsWrite(t *testing.T) {
	forEachClaim(t, func(t *testing.T, c *cluster, limit claim, first, second *corev1.Node) {
		require.False(t, limit.ask(c, second))
		require.True(t, limit.ask(c, first), "the write may have failed, and is tried again")
	})
}

func TestAFreedPlaceWakesOnlyTheOldestThatWaits(t *testing.T) {
	forEachClaim(t, func(t *testing.T, c *cluster, limit claim, _, second *corev1.Node) {
		c.show("a", limit.using)
		third := c.show("c", limit.before)
		require.False(t, limit.ask(c, third))
		require.False(t, limit.ask(c, second))
		require.Empty(t, c.woken)

		c.show("a", limit.after)

		require.Equal(t, []string{"b"}, c.woken)
		require.False(t, limit.ask(c, third))
		require.True(t, limit.ask(c, second))
	})
}

func TestAGrantEndsWithoutItsWrite(t *testing.T) {
	for name, end := range map[string]func(*cluster, *corev1.Node){
		"the write is refused":        (*cluster).Revoke,
		"the node is gone":            func(c *cluster, node *corev1.Node) { c.Forget(node.Name) },
		"another write has overtaken": func(c *cluster, node *corev1.Node) { c.show(node.Name, shape{}) },
	} {
		t.Run(name, func(t *testing.T) {
			forEachClaim(t, func(t *testing.T, c *cluster, limit claim, first, second *corev1.Node) {
				require.False(t, limit.ask(c, second))
				end(c, first)
				require.Equal(t, []string{"b"}, c.woken)
				require.True(t, limit.ask(c, second))
			})
		})
	}
}

func TestAStaleCopyNeitherGetsNorFreesAPlace(t *testing.T) {
	forEachClaim(t, func(t *testing.T, c *cluster, limit claim, stale, second *corev1.Node) {
		c.show("a", limit.using)
		c.Observe(stale)
		require.False(t, limit.ask(c, stale))
		require.False(t, limit.ask(c, second))
	})
}

func TestABlockedNodeDelaysNoOther(t *testing.T) {
	forEachClaim(t, func(t *testing.T, c *cluster, limit claim, _, second *corev1.Node) {
		third := c.show("c", limit.before)
		require.False(t, limit.ask(c, second))
		require.False(t, limit.ask(c, third))

		c.Report(second, Status{Blocked: true})
		c.show("a", limit.after)

		require.Equal(t, []string{"c"}, c.woken)
		require.True(t, limit.ask(c, third))
	})
}

func TestASlotIsGrantedOnlyAfterALiveCount(t *testing.T) {
	c := newCluster(t)
	node := c.show("a", shape{phase: v1alpha1.PhaseTerminable})
	c.show("b", shape{})
	c.store("b", shape{phase: v1alpha1.PhaseDraining})
	require.True(t, c.SlotIsFree(node, maxConcurrent("1")))
	require.False(t, c.claimSlot(node), "an earlier leader has given the slot to b")

	c.store("b", shape{})
	c.listErr = errors.New("status 503")
	granted, err := c.ClaimSlot(t.Context(), node, maxConcurrent("1"))
	require.ErrorIs(t, err, c.listErr)
	require.False(t, granted)

	c.listErr = nil
	require.True(t, c.claimSlot(node))
}

func TestADrainThatTheWatchHasShownCountsOnce(t *testing.T) {
	c := newCluster(t)
	node := c.show("a", shape{phase: v1alpha1.PhaseTerminable})
	c.show("b", shape{phase: v1alpha1.PhaseDraining})
	c.show("c", shape{})

	granted, err := c.ClaimSlot(t.Context(), node, maxConcurrent("2"))

	require.NoError(t, err)
	require.True(t, granted)
	require.Equal(t, 1, c.lists)
}

func TestAScaleDownThatHasMovedItsPodsLetsTheNextStart(t *testing.T) {
	c := newCluster(t)
	draining, next := c.show("a", shape{phase: v1alpha1.PhaseDraining, automatic: true}), c.show("b", shape{phase: v1alpha1.PhaseUnderutilized})
	require.False(t, c.ClaimMovePods(next))

	c.Report(draining, Status{Empty: true})

	require.Equal(t, []string{"b"}, c.woken)
	require.True(t, c.ClaimMovePods(next))
}

func TestASealedNodeKeepsItsSealOverTheLimit(t *testing.T) {
	c := newCluster(t)
	sealed := shape{phase: v1alpha1.PhaseDraining, sealed: true}
	c.show("a", sealed)
	require.True(t, c.ClaimSeal(c.show("b", sealed), 1))
}
