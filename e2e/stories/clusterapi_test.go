package stories_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/e2e"
	"github.com/sundown-dev/sundown/provider"
	"github.com/sundown-dev/sundown/provider/providertest"
)

// These stories have Cluster API's CRDs, and play its controller. Those in clusterapi_real_test.go have the real one.

func TestClusterAPIKeepsTheProvidersContract(t *testing.T) {
	for name, replace := range map[string]bool{"replace": true, "shrink": false} {
		t.Run(name, func(t *testing.T) {
			providertest.Run(t, func(t *testing.T) providertest.Subject {
				c := capiWithoutController(t, e2e.New(t), false)
				machine := c.addMachine("worker")
				machine.Replace = replace
				return providertest.Subject{
					Provider: c.provider(), Replica: c.provider(), Machine: machine,
					Terminations: func() int {
						if replace && c.isDeleted("worker") {
							return 1
						}
						return 3 - c.replicas("MachineSet")
					},
					Finish:  func() { c.finish("worker") },
					Protect: func() { c.annotate("Machine", "worker", capiPaused, `""`) },
				}
			})
		})
	}
}

func TestClusterAPIRefusesWhatItCannotDoSafely(t *testing.T) {
	for cause, arrange := range map[string]func(capi, *provider.Machine){
		"names no Machine":  func(_ capi, m *provider.Machine) { m.Annotations = nil },
		"controller serves": func(_ capi, m *provider.Machine) { m.Annotations["cluster.x-k8s.io/cluster-name"] = "other" },
		"has the node":      func(c capi, m *provider.Machine) { m.Annotations = c.addMachine("victim").Annotations },
		"does not exist":    func(_ capi, m *provider.Machine) { m.Annotations["cluster.x-k8s.io/machine"] = "made-up" },
		"providerID":        func(_ capi, m *provider.Machine) { m.ProviderID = "fake://other" },
		"control plane": func(c capi, _ *provider.Machine) {
			c.patch("Machine", "worker", `{"metadata":{"labels":{"cluster.x-k8s.io/control-plane":""}}}`)
		},
		"MachinePool": func(c capi, _ *provider.Machine) {
			c.patch("Machine", "worker", `{"metadata":{"labels":{"cluster.x-k8s.io/pool-name":"pool"}}}`)
		},
		"shop is paused": func(c capi, _ *provider.Machine) { c.patch("Cluster", "shop", `{"spec":{"paused":true}}`) },
		"is paused":      func(c capi, _ *provider.Machine) { c.annotate("MachineSet", c.Name, capiPaused, `""`) },
		"minimum size":   func(c capi, _ *provider.Machine) { c.annotate("MachineDeployment", c.Name, capiMinSize, `"3"`) },
		"not a number":   func(c capi, _ *provider.Machine) { c.annotate("MachineDeployment", c.Name, capiMinSize, `"three"`) },
		"rollout": func(c capi, _ *provider.Machine) {
			c.create("MachineSet", "next", setSpec(1), c.read("MachineDeployment", c.Name))
		},
		"topology": func(c capi, _ *provider.Machine) {
			c.patch("MachineDeployment", c.Name, `{"metadata":{"labels":{"topology.cluster.x-k8s.io/deployment-name":"md"}}}`)
			c.patch("Cluster", "shop", `{"spec":{"topology":{"classRef":{"name":"c"},"version":"v1.34.0","workers":{"machineDeployments":[{"class":"w","name":"md","replicas":3}]}}}}`)
		},
		"in place of this one": func(c capi, _ *provider.Machine) {
			c.annotate("Machine", c.addMachine("sibling").Node, deleteFirst, `"yes"`)
		},
	} {
		t.Run(cause, func(t *testing.T) {
			c := capiWithoutController(t, e2e.New(t), true)
			machine := c.addMachine("worker")
			arrange(c, &machine)
			p := c.provider()

			for _, call := range []func(context.Context, provider.Machine) (provider.State, error){p.Check, p.Terminate} {
				_, err := call(t.Context(), machine)
				require.ErrorContains(t, err, cause)
				require.True(t, provider.IsRefusal(err))
			}

			require.False(t, c.isDeleted("worker"))
			require.NotContains(t, c.read("Machine", "worker").GetAnnotations(), skipsDrain)
			require.Equal(t, 3, c.replicas("MachineDeployment"))
		})
	}
}

func TestAShrinkThatIsBrokenOffAtAnyStepLowersTheReplicasOnce(t *testing.T) {
	c := capiWithoutController(t, e2e.New(t), true)
	machine, second := c.addMachine("worker"), c.addMachine("second")
	crashOnce := func(step string, done func() bool) {
		ctx, crash := context.WithCancel(t.Context())
		p, ended := c.provider(), make(chan error, 1)
		go func() {
			_, err := p.Terminate(ctx, machine)
			ended <- err
		}()
		c.Poll(step, func() error { return errorIf(!done(), "not yet") })
		crash()
		require.False(t, provider.IsRefusal(<-ended))
	}

	crashOnce("the Machine is marked", func() bool { return c.read("Machine", "worker").GetAnnotations()[deleteFirst] != "" })
	_, err := c.provider().Check(t.Context(), second)
	require.Error(t, err, "another shrink has to wait")
	require.False(t, provider.IsRefusal(err))
	crashOnce("the replicas are lowered", func() bool { return c.replicas("MachineDeployment") == 2 })
	require.False(t, c.isDeleted("worker"), "the set has not followed, and would replace it")

	t.Log("someone adds a replica, and the set follows")
	c.patch("MachineDeployment", c.Name, `{"spec":{"replicas":3}}`)
	p := c.provider()
	state, err := p.Status(t.Context(), machine)
	require.NoError(t, err)
	require.Equal(t, provider.Running, state, "only another call finishes it")
	state, err = p.Terminate(t.Context(), machine)

	require.NoError(t, err)
	require.Equal(t, provider.Terminating, state)
	require.True(t, c.isDeleted("worker"))
	require.Equal(t, 3, c.replicas("MachineDeployment"))
}

func TestAMachineThatIsNotFoundIsGoneOnlyWhileItsClusterIsThereAndNotPaused(t *testing.T) {
	c := capiWithoutController(t, e2e.New(t), false)
	p, neverSeen := c.provider(), provider.Machine{Node: "worker", Annotations: map[string]string{"cluster.x-k8s.io/machine": "worker"}}
	state, err := p.Check(t.Context(), neverSeen)
	require.NoError(t, err)
	require.Equal(t, provider.Gone, state)

	c.patch("Cluster", "shop", `{"metadata":{"finalizers":null},"spec":{"paused":true}}`)
	_, err = p.Status(t.Context(), neverSeen)
	require.ErrorContains(t, err, "paused")

	require.NoError(t, c.Client.Delete(t.Context(), c.object("Cluster", "shop")))
	_, err = p.Status(t.Context(), neverSeen)
	require.ErrorContains(t, err, "has no Cluster")
}

func TestClusterAPIRemovesANodeWithOnlyItsShippedPermissions(t *testing.T) {
	x := e2e.Exclusive(t, onClusterAPI, shrinksGroup, pacedAt("1"))
	c := capiWithoutController(t, x.Cluster, false)
	x.RestartController(c.flags()...)
	node := c.addMachineAndNode()
	pod := c.Pod(node)

	c.Delete(node)
	c.AwaitBlocked(node, v1alpha1.CauseProvider, "forbidden")
	requireNeverDrained(t, c.Cluster, node)
	c.MustKubectl("apply", "-n", c.Name, "-k", e2e.RepoPath("config", "clusterapi", "same-cluster"))

	c.awaitDeleted(node)
	require.True(t, wasEvicted(c.Cluster, pod))
	require.Contains(t, c.read("Machine", node).GetAnnotations(), skipsDrain)
	require.Equal(t, 2, c.replicas("MachineSet"))

	t.Log("Cluster API's own removal needs no slot, and is not drained a second time")
	theirs, deletedEarly := c.addMachineAndNode(e2e.Cordoned), c.addMachineAndNode()
	for machine, step := range map[string]string{theirs: "DeletingNode", deletedEarly: "DrainingNode"} {
		require.NoError(t, c.Client.Delete(t.Context(), c.object("Machine", machine)))
		c.reportDeleting(machine, step)
		c.Delete(machine)
	}
	c.AwaitGone(theirs)
	c.AwaitBlocked(deletedEarly, v1alpha1.CauseProvider, "drains the node itself")
	require.Equal(t, 2, c.replicas("MachineSet"))

	require.Equal(t, v1alpha1.PhaseDrained, v1alpha1.PhaseOf(e2e.Get(c.Cluster, e2e.NodeNamed(node))))
	c.reportDeleting(node, "DeletingNode")
	c.AwaitGone(node)
}

func TestAManagementClusterOutOfReachHoldsUpOnlyItsOwnNodes(t *testing.T) {
	x := e2e.Exclusive(t, onClusterAPI)
	c := capiWithoutController(t, x.Cluster, false)
	c.MustKubectl("apply", "-n", c.Name, "-k", e2e.RepoPath("config", "clusterapi", "management-cluster"))
	working := c.KubeconfigFor("sundown-cluster-api")
	text, err := os.ReadFile(working)
	require.NoError(t, err)
	broken := filepath.Join(t.TempDir(), "kubeconfig")
	// The API server is on 127.0.0.1 alone.
	require.NoError(t, os.WriteFile(broken, []byte(strings.Replace(string(text), "127.0.0.1", "127.0.0.2", 1)), 0o600))
	x.RestartController(append(c.flags(), "--cluster-api-kubeconfig="+broken)...)
	other := c.Policy(c.Name+"-http", e2e.Terminating, e2e.Priority(1), func(spec *v1alpha1.TerminationPolicySpec) {
		spec.NodeSelector = v1alpha1.MatchLabels(map[string]string{groupLabel: c.Name})
	})
	node, bystander := c.addMachineAndNode(), c.Node(e2e.NodeLabel(groupLabel, c.Name))
	c.AwaitPolicy(bystander, other.Name)

	c.Delete(node)
	c.Delete(bystander)

	c.AwaitBlocked(node, v1alpha1.CauseProvider, "reach the management cluster")
	c.AwaitGone(bystander)
	requireNeverDrained(t, c.Cluster, node)

	x.RestartController(append(c.flags(), "--cluster-api-kubeconfig="+working)...)
	c.awaitDeleted(node)
	c.finish(node)
	c.AwaitGone(node)
	require.Contains(t, x.FailToStart("--cluster-api-cluster-name="+fmt.Sprint(c.Name, "/shop")), "with no namespace")
}

func TestTheChartSetsUpClusterAPIForEitherManagementCluster(t *testing.T) {
	c := e2e.New(t)
	values := []string{"-n", "sundown-system", "--set", "providers.clusterAPI.clusterName=shop,providers.clusterAPI.namespace=clusters"}
	rendered, err := renderChart(t, values...)
	require.NoError(t, err, rendered)
	same := parseManifests(t, rendered)
	for key, want := range parseManifests(t, c.MustKubectl("kustomize", e2e.RepoPath("config", "clusterapi", "same-cluster"))) {
		want.SetNamespace("clusters")
		require.Equal(t, want, same[strings.Replace(key, " /", " clusters/", 1)])
	}
	require.Subset(t, same.deployment(t, "sundown-system").Spec.Template.Spec.Containers[0].Args, []string{"--cluster-api-cluster-name=shop", "--cluster-api-namespace=clusters"})

	rendered, err = renderChart(t, append(values, "--set", "providers.clusterAPI.kubeconfigSecret=management")...)
	require.NoError(t, err, rendered)
	require.NotContains(t, parseManifests(t, rendered), "Role clusters/sundown-cluster-api")
	require.Contains(t, rendered, "--cluster-api-kubeconfig=/etc/sundown/cluster-api/kubeconfig")
	require.Contains(t, rendered, `secretName: "management"`)
}
