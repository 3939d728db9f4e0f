package roll_test

import (
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/drain"
	"github.com/sundown-dev/sundown/internal/roll"
)

// pool is a policy that waits for replacements, and its nodes. Each change takes a second, and is followed by an Update.
type pool struct {
	t      *testing.T
	now    time.Time
	policy *v1alpha1.TerminationPolicy
	nodes  map[string]*corev1.Node
}

func newPool(t *testing.T, names ...string) *pool {
	p := &pool{t: t, now: time.Date(2026, 1, 1, 12, 0, 0, 5e8, time.UTC), nodes: map[string]*corev1.Node{}, policy: &v1alpha1.TerminationPolicy{
		ObjectMeta: metav1.ObjectMeta{Name: "workers"}, Spec: v1alpha1.TerminationPolicySpec{Settings: v1alpha1.Settings{WaitForReplacement: new(true)}},
	}}
	for _, name := range names {
		p.join(name)
	}
	return p
}

func (p *pool) update() *v1alpha1.Roll {
	p.policy.Status.Roll, p.now = roll.Update(p.now, p.policy, slices.Collect(maps.Values(p.nodes))), p.now.Add(time.Second)
	return p.policy.Status.Roll
}

func (p *pool) join(name string, edits ...func(*corev1.Node)) {
	p.nodes[name] = &corev1.Node{ObjectMeta: metav1.ObjectMeta{
		Name: name, UID: types.UID(name + p.now.String()), CreationTimestamp: metav1.NewTime(p.now.Truncate(time.Second)),
		Labels: map[string]string{v1alpha1.LabelPolicy: p.policy.Name},
	}}
	p.edit(name, append([]func(*corev1.Node){ready}, edits...)...)
}

func (p *pool) edit(name string, edits ...func(*corev1.Node)) {
	for _, edit := range edits {
		edit(p.nodes[name])
	}
	p.update()
}

func ready(n *corev1.Node) {
	n.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
}

func notReady(n *corev1.Node) { n.Status.Conditions = nil }

func tainted(key string) func(*corev1.Node) {
	return func(n *corev1.Node) {
		n.Spec.Taints = append(n.Spec.Taints, corev1.Taint{Key: key, Effect: corev1.TaintEffectNoSchedule})
	}
}

func (p *pool) in(phase v1alpha1.Phase, removal *v1alpha1.Removal) func(*corev1.Node) {
	return func(n *corev1.Node) {
		n.Labels[v1alpha1.LabelPhase], n.Spec.Unschedulable = string(phase), phase.Disruptive()
		require.NoError(p.t, v1alpha1.WriteState(n, v1alpha1.State{Phase: phase, Removal: removal}))
	}
}

func (p *pool) request(name string) {
	p.edit(name, p.in(v1alpha1.PhaseTerminable, &v1alpha1.Removal{}))
}
func (p *pool) cancel(name string) { p.edit(name, p.in(v1alpha1.PhaseInService, nil)) }
func (p *pool) drain(name string) {
	p.edit(name, p.in(v1alpha1.PhaseDraining, &v1alpha1.Removal{DrainStarted: p.now}))
}

func (p *pool) vanish(name string) {
	delete(p.nodes, name)
	p.update()
}

func (p *pool) remove(name string) {
	p.drain(name)
	p.vanish(name)
}

// missing has what is missing, by the name of each node that is owed a replacement.
func (p *pool) missing() map[string]string {
	missing := map[string]string{}
	for _, entry := range p.policy.Status.Roll.Nodes {
		if entry.OwedSince != nil {
			missing[entry.Name] = entry.Missing
		}
	}
	require.Len(p.t, missing, int(p.policy.Status.Roll.Owed))
	return missing
}

func TestAPolicyWithNoRemovalThatWaitsHasNoRoll(t *testing.T) {
	p := newPool(t, "a", "b")
	p.edit("a", p.in(v1alpha1.PhaseDraining, &v1alpha1.Removal{DrainStarted: p.now, Automatic: true}))
	p.vanish("a")
	p.policy.Spec.WaitForReplacement = nil
	p.remove("b")
	assert.Nil(t, p.update())
}

func TestANodeThatJoinedEarlierInTheSecondOfTheDrainReplacesNothing(t *testing.T) {
	p := newPool(t, "a")
	second := p.now
	p.join("earlier")
	p.now = second
	p.edit("a", p.in(v1alpha1.PhaseDraining, &v1alpha1.Removal{DrainStarted: second, JustJoined: string(p.nodes["earlier"].UID)}))
	p.vanish("a")
	require.Equal(t, map[string]string{"a": "no new node has joined"}, p.missing())

	p.now = second
	p.join("later")
	assert.Empty(t, p.missing())
}

func TestASlowReplacementIsNotRobbedOfItsEntry(t *testing.T) {
	p := newPool(t, "a", "b")
	p.remove("a")
	p.join("slow", notReady)
	p.remove("b")
	p.join("quick")
	require.Equal(t, map[string]string{"b": "new node slow is not Ready"}, p.missing())
	require.True(t, roll.IsFailedReplacement(p.now, p.updated(), p.nodes["slow"], false))

	p.edit("slow", ready)
	assert.Empty(t, p.missing())
}

func TestAReplacementMayHaveOnlyTheLastingTaintsOfTheOldNode(t *testing.T) {
	for key, excused := range map[string]bool{"example.com/gpu": true, "node.cilium.io/agent-not-ready": false, corev1.TaintNodeDiskPressure: false} {
		p := newPool(t)
		p.join("old", tainted(key))
		p.remove("old")
		p.join("new", tainted(key))
		assert.Equal(t, excused, len(p.missing()) == 0, key)
	}
}

func TestAReplacementIsOwedAgainUnlessItWasRemovedOnPurpose(t *testing.T) {
	for name, tc := range map[string]struct {
		fate func(*pool)
		want map[string]string
	}{
		"it fails":           {func(p *pool) { p.edit("new", notReady) }, map[string]string{"a": "new node new is not Ready"}},
		"it vanishes":        {func(p *pool) { p.vanish("new") }, map[string]string{"a": "its replacement, new, has gone"}},
		"it is only queued":  {func(p *pool) { p.request("new") }, map[string]string{}},
		"it is rolled again": {func(p *pool) { p.remove("new") }, map[string]string{"new": "no new node has joined"}},
		"the autoscaler takes it": {func(p *pool) {
			p.edit("new", tainted(drain.TaintToBeDeleted))
			p.vanish("new")
		}, map[string]string{}},
	} {
		t.Run(name, func(t *testing.T) {
			p := newPool(t, "a", "b")
			p.request("b")
			p.remove("a")
			p.join("new")
			tc.fate(p)
			p.update()
			assert.Equal(t, tc.want, p.missing())
		})
	}
}

func TestNoNodeCountsTwiceThoughItsOwnRemovalIsCancelled(t *testing.T) {
	p := newPool(t, "a", "b")
	p.remove("a")
	p.remove("b")
	p.join("new")
	p.drain("new")
	p.cancel("new")
	assert.Len(t, p.missing(), 1)
	assert.EqualValues(t, 1, p.update().Done)
}

func TestALongRollKeepsItsStatusSmallAndItsCountsRight(t *testing.T) {
	const size = 150
	p := newPool(t)
	for i := range size {
		p.join(fmt.Sprint("old-", i), p.in(v1alpha1.PhaseTerminable, &v1alpha1.Removal{}))
	}
	for i := range size {
		p.remove(fmt.Sprint("old-", i))
		r := p.policy.Status.Roll
		require.Equal(t, []int32{int32(i), 1, int32(size - i - 1), size}, []int32{r.Done, r.Owed, r.Waiting, r.PoolSize})
		require.LessOrEqual(t, len(r.Nodes), 101)
		p.join(fmt.Sprint("new-", i))
	}
	finished := p.update()
	require.False(t, finished.Running())
	require.EqualValues(t, size, finished.Done)

	p.edit("new-149", notReady)
	require.Equal(t, finished, p.update(), "a roll that has finished is owed nothing again")
	p.request("new-0")
	assert.Zero(t, p.update().Done)
}

func TestOnlyANewNodeThatDoesNotWorkIsAFailedReplacement(t *testing.T) {
	p := newPool(t, "a", "old")
	p.edit("old", notReady)
	p.remove("a")
	p.join("dead", notReady)
	p.join("starting", tainted("example.com/other"))
	failed := func(name string, hasPods bool) bool {
		return roll.IsFailedReplacement(p.now, p.updated(), p.nodes[name], hasPods)
	}
	assert.True(t, failed("dead", true))
	assert.True(t, failed("starting", false))
	assert.False(t, failed("starting", true), "it serves pods that tolerate its taint")
	assert.False(t, failed("old", false))
}

func (p *pool) updated() *v1alpha1.TerminationPolicy {
	return &v1alpha1.TerminationPolicy{Status: v1alpha1.TerminationPolicyStatus{Roll: p.update()}}
}
