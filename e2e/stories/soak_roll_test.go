package stories_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/drain"
	"github.com/sundown-dev/sundown/e2e"
)

// A pool in three zones is replaced while its leader is killed, and while replacements are slow to take pods.
// The harness checks promise 8 at the end. The settings are those of TestSoak.
func TestSoakOfARoll(t *testing.T) {
	const slots = 2
	seed, size, kills := soakSetting(t, "SOAK_SEED", 1, 0), soakSetting(t, "SOAK_ROLL_NODES", 6, 3), soakSetting(t, "SOAK_ROLL_KILLS", 2, 1)
	// Paused at first, so that the roll knows all its nodes before it chooses a zone.
	c := e2e.Exclusive(t, e2e.Terminating, pacedAt("0"), waitsForReplacement(true), rollsByZone, reservesRoom)
	s := &rollSoak{soak: &soak{ExclusiveCluster: c, t: t, random: rand.New(rand.NewPCG(uint64(seed), 1))}, zones: map[string]string{}}
	var nodes []string
	for i := range size {
		zone := fmt.Sprint("zone-", i%3)
		nodes = append(nodes, c.Node(zoned(zone)))
		s.zones[nodes[i]] = zone
	}
	var deployments []*appsv1.Deployment
	for range size/4 + 1 {
		deployment := c.Deployment(4, wantsCores("500m"))
		c.Budget(deployment, e2e.MaxUnavailable(1))
		deployments = append(deployments, deployment)
	}
	c.KeepReplicas(2)
	for _, node := range nodes {
		s.request(node)
		c.AwaitBlocked(node, v1alpha1.CauseConcurrency)
	}
	c.EditPolicy(pacedAt(fmt.Sprint(slots)))

	for kill := range kills {
		s.rollUntil(nodes, kill*size/kills+1, []func(*corev1.Node) bool{isCordoned, v1alpha1.Sealed, v1alpha1.Committed}[s.random.IntN(3)])
		c.KillLeader()
		c.KeepReplicas(2)
	}
	for done := range size {
		s.rollUntil(nodes, done+1, func(*corev1.Node) bool { return false })
	}
	s.Poll("the roll has finished", func() error {
		s.replace(nodes)
		roll := e2e.Get(c.Cluster, policyOf(c.Cluster)).Status.Roll
		return errorIf(roll.Running() || int(roll.Done) != size, fmt.Sprintf("it is %+v", roll))
	})
	s.requireGone(nodes)
	s.requireOneZoneAtATime(nodes)
	for _, deployment := range deployments {
		c.AwaitReplicas(deployment)
		require.False(t, slices.ContainsFunc(c.PodHistory(deployment), func(e e2e.Event[*corev1.Pod]) bool { return drain.Unschedulable(e.Object) }))
	}
	for _, node := range nodes {
		awaitNoPlaceholders(t, c.Cluster, node)
	}
	t.Logf("seed %d: %d nodes were replaced through %d kills, %d of them by a node that was slow to take pods", seed, size, kills, s.slow)
}

func isCordoned(node *corev1.Node) bool { return node.Spec.Unschedulable }

type rollSoak struct {
	*soak
	// zones has the nodes that have no replacement yet.
	zones map[string]string
	// mends make the slow replacements take pods.
	mends []func()
	slow  int
}

// rollUntil plays the machines' group until so many nodes have reached the milestone, or have gone.
func (s *rollSoak) rollUntil(nodes []string, count int, reached func(*corev1.Node) bool) {
	s.Poll(fmt.Sprintf("%d nodes are under way", count), func() error {
		s.ExpireBrokenOffEvictions()
		s.replace(nodes)
		past := slices.DeleteFunc(slices.Clone(nodes), func(node string) bool {
			return !slices.ContainsFunc(e2e.History(s.Cluster, e2e.NodeNamed(node)), func(e e2e.Event[*corev1.Node]) bool { return e.Gone || reached(e.Object) })
		})
		if len(past) < count {
			return errors.New("not yet")
		}
		return nil
	})
}

// replace adds a node for a machine that has gone, or mends one, but only now and then.
func (s *rollSoak) replace(nodes []string) {
	if s.random.IntN(4) > 0 {
		return
	}
	if len(s.mends) > 0 && s.random.IntN(2) == 0 {
		s.mends[0]()
		s.mends = s.mends[1:]
		return
	}
	for _, node := range nodes {
		zone, unreplaced := s.zones[node]
		if !unreplaced || s.Machine(node).Log().Went.IsZero() {
			continue
		}
		delete(s.zones, node)
		switch s.random.IntN(3) {
		case 0:
			name := s.UnmanagedNode(zoned(zone), joinsNotReady)
			s.mends, s.slow = append(s.mends, func() { s.SetReady(name, true) }), s.slow+1
		case 1:
			name := s.UnmanagedNode(zoned(zone), starting)
			s.mends, s.slow = append(s.mends, func() { finishStarting(s.Cluster, name) }), s.slow+1
		default:
			s.UnmanagedNode(zoned(zone))
		}
		return
	}
}

func (s *rollSoak) requireOneZoneAtATime(nodes []string) {
	for zone := range 2 {
		for earlier := zone; earlier < len(nodes); earlier += 3 {
			for later := zone + 1; later < len(nodes); later += 3 {
				s.RequireOrder(s.firstIn(nodes[earlier], v1alpha1.PhaseTerminated), s.firstIn(nodes[later], v1alpha1.PhaseDraining))
			}
		}
	}
}

func (s *rollSoak) firstIn(node string, phase v1alpha1.Phase) *corev1.Node {
	history := e2e.History(s.Cluster, e2e.NodeNamed(node))
	i := slices.IndexFunc(history, func(e e2e.Event[*corev1.Node]) bool { return v1alpha1.PhaseOf(e.Object) == phase })
	require.GreaterOrEqual(s.t, i, 0, "node %s was never %s", node, phase)
	return history[i].Object
}
