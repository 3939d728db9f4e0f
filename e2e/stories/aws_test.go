package stories_test

import (
	"testing"

	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/e2e"
	"github.com/sundown-dev/sundown/provider/aws/awstest"
)

func TestDeletingANodeTerminatesItsInstance(t *testing.T) {
	program := findMoto(t)
	c := e2e.Exclusive(t, onAWS(v1alpha1.AfterDeleteReplace))
	shrinking := c.Policy(c.Name+"-shrink", onAWS(v1alpha1.AfterDeleteShrink), e2e.Priority(1), func(spec *v1alpha1.TerminationPolicySpec) {
		spec.NodeSelector = v1alpha1.MatchLabels(map[string]string{e2e.PoolLabel: c.Name, "shrink": "true"})
	})
	cloud := startMoto(t, c, program)
	c.RestartController("--aws-cluster-name=" + awstest.ClusterName)
	bystander, alone, replaced, shrunk := cloud.launch(), cloud.launch(), cloud.launchGroup("replacing"), cloud.launchGroup("shrinking")
	c.InstanceNode(alone, c.Name)
	c.InstanceNode(replaced, c.Name)
	c.InstanceNode(shrunk, shrinking.Name, e2e.NodeLabel("shrink", "true"))

	for _, id := range []string{alone, replaced, shrunk} {
		c.Delete(id)
		c.AwaitGone(id)
		require.Equal(t, ec2types.InstanceStateNameTerminated, cloud.state(id))
	}

	require.Equal(t, ec2types.InstanceStateNameRunning, cloud.state(bystander))
	for name, size := range map[string]int{"replacing": 2, "shrinking": 1} {
		group := cloud.group(name)
		require.EqualValues(t, size, *group.DesiredCapacity, name)
		require.Len(t, group.Instances, size, name)
	}
}

func TestRemovalsOutlastTroubleAtAWS(t *testing.T) {
	c := e2e.Exclusive(t, onAWS(v1alpha1.AfterDeleteShrink))
	cloud := awstest.Start(t)
	c.RestartController("--aws-cluster-name=" + awstest.ClusterName)

	t.Log("a group at its minimum size holds the node before any cordon")
	cloud.SetGroup("workers", awstest.Group{Min: 3, Desired: 3, Hook: true})
	member, memberID := fakeNode(c, cloud, awstest.InGroup("workers"))
	c.Delete(member)
	c.AwaitBlocked(member, v1alpha1.CauseProvider, "workers", "minimum size of 3")
	for _, event := range e2e.History(c.Cluster, e2e.NodeNamed(member)) {
		require.False(t, event.Object.Spec.Unschedulable)
	}

	t.Log("once it may, it shrinks by one, though the reply is lost")
	cloud.Inject(awstest.TerminateMember, awstest.LoseReply)
	cloud.SetGroup("workers", awstest.Group{Desired: 3, Hook: true})
	c.AwaitBlocked(member, v1alpha1.CauseProvider, "504")
	c.AwaitNode(member, "waits for the lifecycle hook", func(node *corev1.Node) bool { return v1alpha1.BlockedBy(node) == "" })
	cloud.Finish(memberID)
	c.AwaitGone(member)
	require.Equal(t, 2, cloud.Desired("workers"))

	t.Log("an instance that runs on after the call keeps its Node, and is terminated again")
	stubborn, stubbornID := fakeNode(c, cloud, func(i *awstest.Instance) { i.Ignores = 1 })
	c.Delete(stubborn)
	awaitTerminations(c, cloud, stubbornID, 2)
	require.Equal(t, v1alpha1.PhaseDrained, v1alpha1.PhaseOf(e2e.Get(c.Cluster, e2e.NodeNamed(stubborn))))
	cloud.Finish(stubbornID)
	c.AwaitGone(stubborn)

	t.Log("an instance terminated by hand is gone, though IAM now denies the call")
	byHand, byHandID := fakeNode(c, cloud)
	cloud.Before(awstest.Terminate, func() { cloud.Finish(byHandID) })
	c.Delete(byHand)
	c.AwaitGone(byHand)
	require.Contains(t, cloud.Calls(awstest.Terminate), []string{byHandID})
	require.Zero(t, cloud.Instance(byHandID).Terminations)
}

func TestARetainedInstanceSaysSoAndFreesItsSlot(t *testing.T) {
	c := e2e.Exclusive(t, onAWS(v1alpha1.AfterDeleteReplace), pacedAt("1"), waitsForReplacement(true))
	cloud := awstest.Start(t)
	c.RestartController("--aws-cluster-name=" + awstest.ClusterName)
	cloud.SetGroup("workers", awstest.Group{Desired: 3, Hook: true})
	retained, retainedID := fakeNode(c, cloud, awstest.InGroup("workers"))
	next, nextID := fakeNode(c, cloud)
	c.Delete(retained)
	awaitTerminations(c, cloud, retainedID, 1)
	c.Delete(next)

	cloud.Edit(retainedID, func(i *awstest.Instance) { i.Lifecycle = "Terminating:Retained" })

	c.AwaitBlocked(retained, v1alpha1.CauseProvider, "Terminating:Retained")
	c.AwaitBlocked(next, v1alpha1.CauseReplacement, retained)
	c.Node()
	awaitTerminations(c, cloud, nextID, 1)
	require.Equal(t, 1, cloud.Instance(retainedID).Terminations)
}
