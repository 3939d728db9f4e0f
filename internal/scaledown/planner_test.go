package scaledown_test

import (
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/drain"
	"github.com/sundown-dev/sundown/internal/scaledown"
)

// planning is a Planner on a cache that the test changes. It runs on the clock of a synctest bubble.
type planning struct {
	*scaledown.Planner
	*cluster
	t     *testing.T
	cache client.Client

	mu    sync.Mutex
	woken []string
}

func (c *cluster) plan(t *testing.T) *planning {
	builder := fake.NewClientBuilder().WithIndex(&corev1.Pod{}, drain.NodeNameField, func(o client.Object) []string {
		pod, _ := o.(*corev1.Pod)
		return []string{pod.Spec.NodeName}
	})
	for _, node := range c.nodes {
		builder.WithObjects(node)
		for _, pod := range c.pods[node.Name] {
			builder.WithObjects(pod)
		}
	}
	p := &planning{cluster: c, t: t, cache: builder.Build()}
	p.Planner = scaledown.NewPlanner(p.cache, func(node string) {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.woken = append(p.woken, node)
	})
	// With no candidates, it sets no more timers.
	t.Cleanup(func() {
		for _, node := range c.nodes {
			p.Withdraw(node.Name)
		}
	})
	return p
}

// after lets time pass, and returns the nodes that were woken since the last call.
func (p *planning) after(d time.Duration) (woken []string) {
	time.Sleep(d)
	synctest.Wait()
	p.mu.Lock()
	defer p.mu.Unlock()
	woken, p.woken = p.woken, nil
	return woken
}

func (p *planning) propose(node *corev1.Node) string {
	return outcome(p.Propose(node, p.question(node)))
}

func (p *planning) check(node *corev1.Node) string {
	require.NoError(p.t, p.cache.Get(p.t.Context(), client.ObjectKeyFromObject(node), node))
	answer, err := p.Check(p.t.Context(), node, p.question(node))
	require.NoError(p.t, err)
	return outcome(answer)
}

func (p *planning) remove(pod *corev1.Pod) {
	require.NoError(p.t, p.cache.Delete(p.t.Context(), pod))
	p.PodChanged(pod, nil)
}

func TestTwoNodesDoNotEachLeaveBecauseTheOtherStays(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := &cluster{}
		a, b := c.node("a", "1"), c.node("b", "1")
		p := c.plan(t)
		require.Equal(t, "goes", p.check(a))
		require.Equal(t, "no room", p.check(b), "the cache does not show a's step yet")

		p.Release("a")
		assert.Equal(t, []string{"b"}, p.after(time.Second))
		assert.Equal(t, "goes", p.check(b))
	})
}

func TestNodesThatComeDueTogetherAreAnsweredTogether(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := &cluster{}
		fuller, emptier := c.node("fuller", "4"), c.node("emptier", "1")
		p := c.plan(t)
		require.Equal(t, "unanswered", p.propose(fuller))
		require.Empty(t, p.after(100*time.Millisecond))
		require.Equal(t, "unanswered", p.propose(emptier))

		assert.ElementsMatch(t, []string{"fuller", "emptier"}, p.after(time.Second))
		assert.Equal(t, "goes", p.propose(emptier))
		assert.Equal(t, "receives", p.propose(fuller))

		p.NodeChanged("fuller")
		assert.Empty(t, p.after(time.Minute), "no answer has changed")
	})
}

func TestNoPodMovesUntilEveryChosenNodeKeepsPodsAway(t *testing.T) {
	for name, tainted := range map[string]bool{"the taint is written": true, "the write is refused": false} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				c := &cluster{}
				first, second := c.node("first", "1"), c.node("second", "2")
				c.node("stays", "5")
				p := c.plan(t)
				p.propose(first)
				p.propose(second)
				p.after(time.Second)
				require.Equal(t, "in turn", p.propose(first))

				wait := 6 * time.Second
				if tainted {
					second.Spec.Taints, wait = []corev1.Taint{{Key: v1alpha1.TaintTerminable, Effect: corev1.TaintEffectPreferNoSchedule}}, time.Second
				}
				require.Equal(t, "in turn", p.propose(second))
				assert.Equal(t, []string{"first"}, p.after(wait))
				assert.Equal(t, "goes", p.propose(first))
			})
		})
	}
}

func TestAPodThatHasJustGoneKeepsItsNodeForAWhile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := &cluster{}
		node := c.node("node", "4")
		c.node("full", "9")
		p := c.plan(t)
		p.remove(c.pods["node"][0])
		delete(c.pods, "node")

		p.propose(node)
		p.after(5 * time.Second)
		require.Equal(t, "no room", p.propose(node))
		assert.Equal(t, []string{"node"}, p.after(10*time.Second), "though no event has come")
		assert.Equal(t, "goes", p.propose(node))
	})
}
