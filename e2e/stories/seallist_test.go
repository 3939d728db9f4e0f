package stories_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/e2e"
)

// staysSealed keeps an empty node in draining, behind its seal.
const staysSealed = "--settle=1h"

func sealList() *v1alpha1.SealList {
	return &v1alpha1.SealList{ObjectMeta: metav1.ObjectMeta{Name: v1alpha1.SealListName}}
}

func isListed(node *corev1.Node) bool {
	return metav1.HasLabel(node.ObjectMeta, v1alpha1.LabelSealListed)
}

// awaitRefusalBy waits until that admission policy refuses a pod on the node or, for "", until none does.
func awaitRefusalBy(t *testing.T, c *e2e.Cluster, node, policy string) {
	t.Helper()
	pod := c.NewPod(node)
	c.Poll(fmt.Sprintf("a pod on %s is refused by %q", node, policy), func() error {
		err := c.Client.Create(t.Context(), pod.DeepCopy(), client.DryRunAll)
		return errorIf((err == nil) != (policy == "") || (err != nil && !strings.Contains(err.Error(), "'"+policy+"' with")), fmt.Sprint("the answer is ", err))
	})
}

func sealedByList(t *testing.T, c *e2e.Cluster) string {
	t.Helper()
	node := c.Node()
	c.Delete(node)
	c.AwaitNode(node, "is in the seal list", isListed)
	awaitRefusalBy(t, c, node, "sundown-seal-list")
	return node
}

func TestTheSealListFollowsTheSealedNodes(t *testing.T) {
	c := e2e.Exclusive(t)
	c.RestartController(staysSealed)
	cancelled, vanished, released := sealedByList(t, c.Cluster), sealedByList(t, c.Cluster), sealedByList(t, c.Cluster)

	t.Log("a list that someone deletes comes back")
	require.NoError(t, c.Client.Delete(t.Context(), sealList()))
	c.Poll("the list has the nodes again", func() error {
		list := sealList()
		err := c.Client.Get(t.Context(), client.ObjectKeyFromObject(list), list)
		return errorIf(list.Nodes[cancelled] == "" || list.Nodes[vanished] == "" || list.Nodes[released] == "", fmt.Sprint(list.Nodes, err))
	})

	cancelRemoval(c.Cluster, cancelled)
	require.False(t, isListed(c.AwaitInService(cancelled)))
	require.NotContains(t, e2e.Get(c.Cluster, sealList()).Nodes, cancelled)
	awaitRefusalBy(t, c.Cluster, cancelled, "")

	t.Log("the plugin unseals a node while Sundown is down")
	c.StopControllers()
	plugin(t, c.Cluster, 0, "release", released)
	awaitRefusalBy(t, c.Cluster, released, "")

	t.Log("and a new Node does not inherit the seal of its name")
	require.NoError(t, c.ClientAs(e2e.NodeController).Delete(t.Context(), e2e.NodeNamed(vanished)))
	c.Rejoin(vanished)
	c.StartController()
	awaitRefusalBy(t, c.Cluster, vanished, "")
}

func TestANodeStaysSealedThroughARollbackAndAnUpgrade(t *testing.T) {
	c := e2e.Exclusive(t)
	release := c.Release()
	c.ReinstallAfterwards()
	c.RestartController(staysSealed)
	node, cancelled := sealedByList(t, c.Cluster), sealedByList(t, c.Cluster)
	pod, admitted, stop := c.NewPod(node), make(chan int), make(chan struct{})
	go func() {
		for count := 0; ; {
			select {
			case <-stop:
				admitted <- count
				return
			default:
				if c.Client.Create(t.Context(), pod.DeepCopy(), client.DryRunAll) == nil {
					count++
				}
			}
		}
	}()

	t.Log("kubectl apply prunes nothing, so the list is still there")
	c.StopControllers()
	c.Apply(release.Config)
	c.StartRelease(release, staysSealed)
	awaitRefusalBy(t, c.Cluster, node, "sundown-seal")
	cancelRemoval(c.Cluster, cancelled)
	awaitRefusalBy(t, c.Cluster, cancelled, "")
	byRelease := c.Node()
	c.Delete(byRelease)
	c.AwaitSealed(byRelease)

	c.Apply(shippedConfig)
	awaitRefusalBy(t, c.Cluster, node, "sundown-seal-list")
	awaitRefusalBy(t, c.Cluster, byRelease, "sundown-seal")
	c.RestartController(staysSealed)
	awaitRefusalBy(t, c.Cluster, byRelease, "sundown-seal-list")
	awaitRefusalBy(t, c.Cluster, cancelled, "")

	close(stop)
	require.Zero(t, <-admitted, "the sealed node admitted so many pods")
}

func TestANodeIsSealedByItsLabelWhileTheListIsNotEnforced(t *testing.T) {
	c := e2e.Exclusive(t)
	c.ReinstallAfterwards()
	c.RestartController(staysSealed)
	witness := sealedByList(t, c.Cluster)
	c.MustKubectl("delete", "validatingadmissionpolicy", "sundown-seal-list")
	awaitRefusalBy(t, c.Cluster, witness, "")
	require.Contains(t, plugin(t, c.Cluster, 0, "status").Stderr, "the seal is missing")
	controller := c.RestartController(staysSealed)

	node := c.Node()
	c.Delete(node)

	require.False(t, isListed(c.AwaitSealed(node)))
	awaitRefusalBy(t, c.Cluster, node, "sundown-seal")
	awaitRefusalBy(t, c.Cluster, witness, "sundown-seal")
	awaitInLog(c.Cluster, controller.Log, "sealing by label for now")

	c.Apply(shippedConfig)
	c.AwaitNode(node, "is in the seal list", isListed)
}

func TestReleaseTakesANodeThatHasGoneOffTheSealList(t *testing.T) {
	c := e2e.Exclusive(t)
	c.RestartController(staysSealed)
	node := sealedByList(t, c.Cluster)
	c.StopControllers()
	require.NoError(t, c.ClientAs(e2e.NodeController).Delete(t.Context(), e2e.NodeNamed(node)))

	require.Contains(t, plugin(t, c.Cluster, 1, "release", node).Stderr, "not found")

	require.NotContains(t, e2e.Get(c.Cluster, sealList()).Nodes, node)
}
