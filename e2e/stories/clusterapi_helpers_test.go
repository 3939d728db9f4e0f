package stories_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/e2e"
	"github.com/sundown-dev/sundown/provider"
	"github.com/sundown-dev/sundown/provider/clusterapi"
)

const (
	capiVersion  = "cluster.x-k8s.io/v1beta2"
	deleteFirst  = "cluster.x-k8s.io/delete-machine"
	skipsDrain   = "machine.cluster.x-k8s.io/exclude-node-draining"
	capiPaused   = "cluster.x-k8s.io/paused"
	capiMinSize  = "cluster.x-k8s.io/cluster-api-autoscaler-node-group-min-size"
	capiTemplate = `{clusterName: shop, bootstrap: {dataSecretName: none}, infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: FakeMachineTemplate, name: v1}}`
)

func onClusterAPI(spec *v1alpha1.TerminationPolicySpec) { spec.Provider = v1alpha1.ProviderClusterAPI }

// capi is a Cluster named shop in the test's namespace, with one MachineDeployment that is named after the test.
type capi struct {
	*e2e.Cluster
	t *testing.T
}

func (c capi) flags() []string {
	return []string{"--cluster-api-cluster-name=shop", "--cluster-api-namespace=" + c.Name}
}

func (c capi) object(kind, name string) *unstructured.Unstructured {
	o := &unstructured.Unstructured{}
	o.SetAPIVersion(capiVersion)
	o.SetKind(kind)
	o.SetNamespace(c.Name)
	o.SetName(name)
	return o
}

// read returns nil for an object that has gone.
func (c capi) read(kind, name string) *unstructured.Unstructured {
	o := c.object(kind, name)
	if err := c.Client.Get(c.t.Context(), client.ObjectKeyFromObject(o), o); err != nil {
		require.NoError(c.t, client.IgnoreNotFound(err))
		return nil
	}
	return o
}

func (c capi) patch(kind, name, body string) {
	require.NoError(c.t, c.Client.Patch(c.t.Context(), c.object(kind, name), mergePatch(body)))
}

func (c capi) annotate(kind, name, key, value string) {
	c.patch(kind, name, fmt.Sprintf(`{"metadata":{"annotations":{%q:%s}}}`, key, value))
}

func (c capi) replicas(kind string) int {
	replicas, _, err := unstructured.NestedInt64(c.read(kind, c.Name).Object, "spec", "replicas")
	require.NoError(c.t, err)
	return int(replicas)
}

// capiWithoutController has only the objects, with one MachineSet of three replicas. The test does what the controller would.
func capiWithoutController(t *testing.T, cluster *e2e.Cluster, withDeployment bool) capi {
	c := capi{cluster, t}
	c.InstallClusterAPICRDs()
	c.create("Cluster", "shop", "{paused: false}", nil)
	var deployment *unstructured.Unstructured
	if withDeployment {
		deployment = c.create("MachineDeployment", c.Name, setSpec(3), nil)
	}
	c.create("MachineSet", c.Name, setSpec(3), deployment)
	return c
}

func setSpec(replicas int) string {
	return fmt.Sprintf("{clusterName: shop, replicas: %d, selector: {matchLabels: {a: b}}, template: {spec: %s}}", replicas, capiTemplate)
}

func (c capi) create(kind, name, spec string, owner *unstructured.Unstructured) *unstructured.Unstructured {
	owners := ""
	if owner != nil {
		owners = fmt.Sprintf("{apiVersion: %s, kind: %s, name: %s, uid: %s, controller: true}", capiVersion, owner.GetKind(), owner.GetName(), owner.GetUID())
	}
	for _, o := range parseManifests(c.t, fmt.Sprintf(
		"apiVersion: %s\nkind: %s\nmetadata: {namespace: %s, name: %s, finalizers: [e2e.test/kept], labels: {cluster.x-k8s.io/cluster-name: shop}, ownerReferences: [%s]}\nspec: %s",
		capiVersion, kind, c.Name, name, owners, spec)) {
		require.NoError(c.t, c.Client.Create(c.t.Context(), o))
	}
	return c.read(kind, name)
}

// addMachine gives the node a Machine of the same name, and returns what the provider is told of the node.
func (c capi) addMachine(node string) provider.Machine {
	machine := c.create("Machine", node, strings.Replace(capiTemplate, "{", "{providerID: 'fake://"+node+"', ", 1), c.read("MachineSet", c.Name))
	require.NoError(c.t, c.Client.Status().Patch(c.t.Context(), machine, mergePatch(fmt.Sprintf(`{"status":{"nodeRef":{"name":%q}}}`, node))))
	return provider.Machine{Node: node, ProviderID: "fake://" + node, Annotations: map[string]string{
		"cluster.x-k8s.io/machine": node, "cluster.x-k8s.io/cluster-name": "shop", "cluster.x-k8s.io/cluster-namespace": c.Name,
	}}
}

func (c capi) addMachineAndNode(opts ...e2e.NodeOption) string {
	node := c.Node(append(opts, func(n *corev1.Node) { n.Spec.ProviderID = "fake://" + n.Name })...)
	machine := c.addMachine(node)
	e2e.Edit(c.Cluster, e2e.NodeNamed(node), func(n *corev1.Node) {
		for key, value := range machine.Annotations {
			e2e.NodeAnnotation(key, value)(n)
		}
	})
	return node
}

func (c capi) isDeleted(machine string) bool {
	found := c.read("Machine", machine)
	return found == nil || found.GetDeletionTimestamp() != nil
}

func (c capi) awaitDeleted(machine string) {
	c.Poll("Machine "+machine+" is deleted", func() error { return errorIf(!c.isDeleted(machine), "it is not") })
}

func (c capi) reportDeleting(machine, reason string) {
	require.NoError(c.t, c.Client.Status().Patch(c.t.Context(), c.object("Machine", machine), mergePatch(fmt.Sprintf(
		`{"status":{"conditions":[{"type":"Deleting","status":"True","reason":%q,"message":"","lastTransitionTime":"2030-01-01T00:00:00Z"}]}}`, reason))))
}

func (c capi) finish(machine string) { c.patch("Machine", machine, `{"metadata":{"finalizers":null}}`) }

func (c capi) provider() provider.Provider {
	p, err := clusterapi.New(c.t.Context(), clusterapi.Options{ClusterName: "shop", Namespace: c.Name, Config: c.Config()})
	require.NoError(c.t, err)
	return p
}
