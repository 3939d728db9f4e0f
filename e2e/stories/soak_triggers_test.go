package stories_test

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/e2e"
)

// In each round one node breaks and is replaced, one gets a spot notice, and one is rebooted, while the leader is killed.
func TestSoakOfTriggersAndMaintenance(t *testing.T) {
	seed, rounds := soakSetting(t, "SOAK_SEED", 1, 0), soakSetting(t, "SOAK_TRIGGER_ROUNDS", 2, 1)
	random := rand.New(rand.NewPCG(uint64(seed), 2))
	c := e2e.Exclusive(t, e2e.Terminating, pacedAt("3"), withTrigger(spotTrigger), withTrigger(kernelTrigger, matchedFor("1s")))
	nodes := addNodes(c.Cluster, 8)
	web := c.Deployment(6)

	for round := range rounds {
		c.KeepReplicas(2)
		random.Shuffle(len(nodes), func(i, j int) { nodes[i], nodes[j] = nodes[j], nodes[i] })
		broken, spot, rebooted := nodes[0], nodes[1], nodes[2]
		reportCondition(t, c.Cluster, broken, deadlock, corev1.ConditionTrue)
		e2e.Edit(c.Cluster, e2e.NodeNamed(spot), interrupted)
		e2e.Edit(c.Cluster, e2e.NodeNamed(rebooted), underMaintenance)
		milestones := []func(*corev1.Node) bool{hasClock, isCordoned, v1alpha1.Sealed, v1alpha1.Committed}
		c.AwaitNode(broken, "is under way", milestones[random.IntN(len(milestones))])

		c.KillLeader()

		awaitReason(c.Cluster, rebooted, v1alpha1.PhaseDrained, v1alpha1.ReasonMaintenance)
		reportCondition(t, c.Cluster, rebooted, deadlock, corev1.ConditionTrue)
		awaitReason(c.Cluster, spot, v1alpha1.PhaseDrained, "spot")
		requireNodeOutlivedMachine(t, c.Cluster, broken)
		nodes[0] = c.Node()
		reportCondition(t, c.Cluster, rebooted, deadlock, corev1.ConditionFalse)
		dropNodeAnnotation(c.Cluster, rebooted, v1alpha1.AnnotationMaintenance)
		e2e.Edit(c.Cluster, e2e.NodeNamed(spot), notInterrupted)
		c.AwaitInService(rebooted)
		c.AwaitInService(spot)
		requireMachineUntouched(t, c.Cluster, nodes...)
		t.Logf("round %d of %d", round+1, rounds)
	}
	require.Len(t, c.AwaitReadyPods(web, 6), 6)
}
