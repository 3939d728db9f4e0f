package stories_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/e2e"
)

// These stories run Cluster API's own controller, under `make e2e-capi`.

// Without a control-plane Machine that has a Node, Cluster API deletes no Node.
const realCluster = `
apiVersion: infrastructure.cluster.x-k8s.io/v1
kind: FakeCluster
metadata: {name: shop}
spec: {controlPlaneEndpoint: {host: 127.0.0.1, port: 1}}
status: {initialization: {provisioned: true}}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata: {name: shop}
spec: {infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: FakeCluster, name: shop}}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1
kind: FakeMachine
metadata: {name: %[1]s-control-plane}
spec: {}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Machine
metadata: {name: %[1]s-control-plane, labels: {cluster.x-k8s.io/control-plane: ""}}
spec: {clusterName: shop, bootstrap: {dataSecretName: none}, infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: FakeMachine, name: %[1]s-control-plane}}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1
kind: FakeMachineTemplate
metadata: {name: v1}
spec: {template: {spec: {}}}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1
kind: FakeMachineTemplate
metadata: {name: v2}
spec: {template: {spec: {}}}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineDeployment
metadata: {name: %[1]s}
spec: {clusterName: shop, replicas: %[2]d, selector: {matchLabels: {pool: workers}}, template: {metadata: {labels: {pool: workers}}, spec: %[3]s}}
`

func withRealClusterAPI(t *testing.T, replicas int, opts ...e2e.PolicyOption) (x *e2e.ExclusiveCluster, c capi, workers []string) {
	x = e2e.Exclusive(t, append([]e2e.PolicyOption{onClusterAPI}, opts...)...)
	c = capi{x.Cluster, t}
	c.MustKubectl("create", "secret", "generic", "shop-kubeconfig", "-n", c.Name, "--from-file=value="+x.RunClusterAPI())
	c.MustKubectl("label", "secret", "shop-kubeconfig", "-n", c.Name, "cluster.x-k8s.io/cluster-name=shop")
	c.MustKubectl("apply", "-n", c.Name, "-k", e2e.RepoPath("config", "clusterapi", "same-cluster"))
	c.ApplyText(fmt.Sprintf(realCluster, c.Name, replicas, capiTemplate))
	t.Cleanup(func() { c.Kubectl("annotate", "cluster", "shop", "-n", c.Name, capiPaused+"=") })
	x.RestartController(c.flags()...)
	return x, c, c.awaitWorkers(replicas)
}

// awaitWorkers waits until there are exactly so many Machines, and as many Nodes that know theirs, none of them among those named.
func (c capi) awaitWorkers(count int, without ...string) (workers []string) {
	c.Poll(fmt.Sprintf("there are %d workers, without %v", count, without), func() error {
		var nodes corev1.NodeList
		require.NoError(c.t, c.Client.List(c.t.Context(), &nodes, client.MatchingLabels{v1alpha1.LabelPolicy: c.Name}))
		workers = nil
		for _, node := range nodes.Items {
			if !slices.Contains(without, node.Name) && node.Annotations["cluster.x-k8s.io/machine"] != "" {
				workers = append(workers, node.Name)
			}
		}
		list := &unstructured.UnstructuredList{Object: c.object("MachineList", "").Object}
		require.NoError(c.t, c.Client.List(c.t.Context(), list, client.InNamespace(c.Name), client.MatchingLabels{"pool": "workers"}))
		return errorIf(len(workers) != count || len(nodes.Items) != count || len(list.Items) != count, fmt.Sprintf("%d Machines, %d Nodes, of which %v count", len(list.Items), len(nodes.Items), workers))
	})
	return workers
}

func TestWithClusterAPIALargeShrinkTakesItsTurnsWithoutAlarm(t *testing.T) {
	_, c, workers := withRealClusterAPI(t, 34, shrinksGroup)
	web := c.Deployment(8)
	c.Budget(web, e2e.MaxUnavailable(2))

	plugin(t, c.Cluster, 0, append([]string{"delete", "--wait=false"}, workers[:30]...)...)

	for _, node := range workers[:30] {
		c.Poll("the Machine of "+node+" is deleted", func() error { return errorIf(!c.isDeleted(node), "not yet") })
	}
	require.Equal(t, workers[30:], c.awaitWorkers(4, workers[:30]...))
	require.Equal(t, 4, c.replicas("MachineDeployment"))
	c.AwaitReadyPods(web, 8)
	require.NotContains(t, c.MustKubectl("get", "events", "-n", "default", "--field-selector=reason=BlockedByProvider"), "slow to answer")
}

func TestWithClusterAPIAMachineIsReplacedAndItsNodeOutlastsIt(t *testing.T) {
	_, c, workers := withRealClusterAPI(t, 2)
	node := workers[0]
	pod := c.Pod(node)
	c.MustKubectl("annotate", "fakemachine", node, "-n", c.Name, e2e.KeepsRunning+"=yes")

	c.Delete(node)

	c.awaitDeleted(node)
	require.True(t, wasEvicted(c.Cluster, pod))
	c.Poll("Cluster API ends the machine", func() error {
		return errorIf(!strings.Contains(fmt.Sprint(c.read("Machine", node).Object["status"]), "WaitingForInfrastructureDeletion"), "not yet")
	})
	require.Equal(t, v1alpha1.PhaseDrained, v1alpha1.PhaseOf(e2e.Get(c.Cluster, e2e.NodeNamed(node))))
	c.MustKubectl("annotate", "fakemachine", node, "-n", c.Name, e2e.KeepsRunning+"-")
	c.AwaitGone(node)
	require.Contains(t, c.awaitWorkers(2, node), workers[1])
}

func TestWithClusterAPITwoShrinksAtOnceTakeExactlyTheirMachines(t *testing.T) {
	_, c, workers := withRealClusterAPI(t, 4, shrinksGroup)

	c.Delete(workers[1])
	c.Delete(workers[2])

	require.Equal(t, []string{workers[0], workers[3]}, c.awaitWorkers(2, workers[1], workers[2]))
	require.Equal(t, 2, c.replicas("MachineDeployment"))
}

func TestWithClusterAPIAShrinkSurvivesTheLeadersDeath(t *testing.T) {
	x, c, workers := withRealClusterAPI(t, 3, shrinksGroup)
	for i, midway := range []func(machine string) bool{
		func(machine string) bool { return c.read("Machine", machine).GetAnnotations()[deleteFirst] != "" },
		func(string) bool { return c.replicas("MachineDeployment") == 1 },
	} {
		c.Delete(workers[i])
		c.Poll("the shrink is under way", func() error { return errorIf(!c.isDeleted(workers[i]) && !midway(workers[i]), "not yet") })

		x.KillLeader()
		x.StartController(c.flags()...)

		require.Equal(t, workers[i+1:], c.awaitWorkers(2-i, workers[i]))
		require.Equal(t, 2-i, c.replicas("MachineDeployment"))
	}
}

func TestWithClusterAPIARollOfFiveMachinesWaitsForEachReplacement(t *testing.T) {
	_, c, workers := withRealClusterAPI(t, 5, pacedAt("1"), waitsForReplacement(true))

	for _, node := range workers {
		c.Delete(node)
	}

	for done := range workers {
		c.Poll("another node has gone", func() error {
			roll := e2e.Get(c.Cluster, policyOf(c.Cluster)).Status.Roll
			return errorIf(roll == nil || int(roll.Done) <= done, fmt.Sprintf("%+v", roll))
		})
	}
	c.awaitWorkers(5, workers...)
	require.Equal(t, 1, mostAtOnce(t, c.Cluster, workers))
}

func TestWithClusterAPIATriggerReplacesAndScaleDownShrinks(t *testing.T) {
	_, c, workers := withRealClusterAPI(t, 2, withTrigger(kernelTrigger))

	reportCondition(t, c.Cluster, workers[0], deadlock, corev1.ConditionTrue)
	c.awaitWorkers(2, workers[0])
	c.EditPolicy(removesIdle(func(spec *v1alpha1.UnderutilizedSpec) { spec.MinNodes = new(int32(1)) }))

	c.awaitWorkers(1)
	require.Equal(t, 1, c.replicas("MachineDeployment"))
}

func TestWithClusterAPIEachRefusalComesBeforeTheCordon(t *testing.T) {
	_, c, workers := withRealClusterAPI(t, 2, shrinksGroup)
	node, sibling := workers[0], workers[1]
	refused := func(node, cause string) {
		c.Delete(node)
		c.AwaitBlocked(node, v1alpha1.CauseProvider, cause)
		cancelRemoval(c.Cluster, node)
		c.AwaitInService(node)
		requireNeverDrained(t, c.Cluster, node)
	}
	for cause, mark := range map[string][3]string{
		"is paused": {"Machine", node, capiPaused}, "minimum size": {"MachineDeployment", c.Name, capiMinSize}, "in place of this one": {"Machine", sibling, deleteFirst},
	} {
		c.annotate(mark[0], mark[1], mark[2], `"2"`)
		refused(node, cause)
		c.annotate(mark[0], mark[1], mark[2], "null")
	}

	c.patch("Machine", node, `{"metadata":{"labels":{"cluster.x-k8s.io/pool-name":"pool"}}}`)
	refused(node, "MachinePool")

	controlPlane := c.Name + "-control-plane"
	dropNodeAnnotation(c.Cluster, controlPlane, v1alpha1.AnnotationUnmanaged)
	c.AwaitPolicy(controlPlane, c.Name)
	refused(controlPlane, "control plane")

	t.Log("a rollout that cannot finish")
	for _, machine := range workers {
		c.annotate("Machine", machine, "pre-drain.delete.hook.machine.cluster.x-k8s.io/test", `""`)
	}
	c.patch("MachineDeployment", c.Name, `{"spec":{"template":{"spec":{"infrastructureRef":{"name":"v2"}}}}}`)
	c.Poll("one old Machine is being deleted", func() error { return errorIf(!c.isDeleted(node) && !c.isDeleted(sibling), "none is") })
	if !c.isDeleted(sibling) {
		refused(sibling, "rollout")
	} else {
		c.patch("Machine", node, `{"metadata":{"labels":{"cluster.x-k8s.io/pool-name":null}}}`)
		refused(node, "rollout")
	}
}

func TestWithClusterAPIItsOwnRolloutFinishesUnderAnyProvider(t *testing.T) {
	for _, name := range []v1alpha1.ProviderName{v1alpha1.ProviderClusterAPI, v1alpha1.ProviderNone} {
		t.Run(string(name), func(t *testing.T) {
			// With no slot and no time limit, it would hang if Sundown were in its way.
			_, c, workers := withRealClusterAPI(t, 2, pacedAt("0"), waitsForReplacement(true), func(spec *v1alpha1.TerminationPolicySpec) { spec.Provider = name })
			web := c.Deployment(2)
			c.Budget(web, e2e.MaxUnavailable(1))

			c.patch("MachineDeployment", c.Name, `{"spec":{"template":{"spec":{"deletion":{"nodeDeletionTimeoutSeconds":0},"infrastructureRef":{"name":"v2"}}}}}`)

			c.awaitWorkers(2, workers...)
			c.AwaitReadyPods(web, 2)
			require.False(t, e2e.Get(c.Cluster, policyOf(c.Cluster)).Status.Roll.Running())
			for _, request := range c.Requests() {
				require.NotEqual(t, "eviction", request.Subresource, "Sundown has evicted pods too")
			}
		})
	}
}
