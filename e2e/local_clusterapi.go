package e2e

import (
	"context"
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sundown-dev/sundown/api/v1alpha1"
)

// clusterAPIVariable holds the path of Cluster API's controller. `make e2e-capi` sets it, in a network namespace of its own.
const clusterAPIVariable = "SUNDOWN_CLUSTER_API"

// InfrastructureAPI is the group and version of the stand-in for an infrastructure provider.
const InfrastructureAPI = "infrastructure.cluster.x-k8s.io/v1"

// KeepsRunning, as an annotation on a FakeMachine, keeps it from ending when it is deleted.
const KeepsRunning = "e2e.test/keeps-running"

var clusterAPICRDs, clusterAPIController sync.Once

// Config is an administrator's.
func (c *Cluster) Config() *rest.Config { return rest.CopyConfig(c.backend.config()) }

// KubeconfigFor returns the path of a kubeconfig for a service account of the test's namespace.
func (c *Cluster) KubeconfigFor(account string) string {
	c.t.Helper()
	path, err := c.env.cluster.KubeconfigFor(c.ctx, c.Name, account)
	require.NoError(c.t, err)
	return path
}

// ApplyText applies manifests in the test's namespace.
func (c *Cluster) ApplyText(manifests string) {
	c.t.Helper()
	cmd := c.backend.kubectl(c.ctx, "apply", "--server-side", "--force-conflicts", "-n", c.Name, "-f", "-")
	cmd.Stdin = strings.NewReader(manifests)
	output, err := cmd.CombinedOutput()
	require.NoError(c.t, err, "%s", output)
}

// InstallClusterAPICRDs is for a test that plays Cluster API's controller itself.
func (c *Cluster) InstallClusterAPICRDs() {
	c.t.Helper()
	if c.env == nil || os.Getenv(clusterAPIVariable) != "" {
		c.t.Skip("needs the local cluster, without Cluster API's own controller")
	}
	clusterAPICRDs.Do(func() {
		_, err := c.env.cluster.InstallClusterAPI(c.ctx, "clusters", "machines", "machinesets", "machinedeployments")
		require.NoError(c.t, err)
	})
}

// RunClusterAPI starts Cluster API's own controller, or skips the test. Until the test ends, each FakeMachine in its namespace gets
// a Node, and ends when it is deleted. It returns an administrator's kubeconfig.
func (c *ExclusiveCluster) RunClusterAPI() (kubeconfig string) {
	c.t.Helper()
	program := os.Getenv(clusterAPIVariable)
	if program == "" {
		c.t.Skip("needs Cluster API's own controller: run make e2e-capi")
	}
	c.deletesNamespace = true // or the controller would go on replacing its Machines
	clusterAPIController.Do(func() {
		for _, kind := range []string{"FakeCluster", "FakeMachine", "FakeMachineTemplate"} {
			c.ApplyText(fmt.Sprintf(infrastructureCRD, kind, strings.ToLower(kind)))
		}
		c.MustKubectl("wait", "--for=condition=Established", "crd", "--all")
		require.NoError(c.t, c.env.cluster.RunClusterAPI(c.ctx, program))
	})
	ctx, stop := context.WithCancel(c.ctx)
	var infrastructure sync.WaitGroup
	infrastructure.Go(func() {
		for ; ctx.Err() == nil; time.Sleep(pollEvery) {
			if err := c.playInfrastructure(ctx); err != nil && ctx.Err() == nil {
				c.t.Log("infrastructure:", err)
			}
		}
	})
	c.t.Cleanup(func() {
		stop()
		infrastructure.Wait()
		var nodes corev1.NodeList
		assert.NoError(c.t, c.Client.List(c.cleanupContext(), &nodes, client.MatchingLabels(c.pool())))
		for i := range nodes.Items {
			assert.NoError(c.t, client.IgnoreNotFound(c.ClientAs(NodeController).Delete(c.cleanupContext(), &nodes.Items[i])))
		}
	})
	return c.env.cluster.Kubeconfig
}

const infrastructureCRD = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %[2]ss.infrastructure.cluster.x-k8s.io, labels: {cluster.x-k8s.io/v1beta2: v1}}
spec:
  group: infrastructure.cluster.x-k8s.io
  scope: Namespaced
  names: {kind: %[1]s, plural: %[2]ss}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]
`

func (c *Cluster) playInfrastructure(ctx context.Context) error {
	var machines unstructured.UnstructuredList
	machines.SetAPIVersion(InfrastructureAPI)
	machines.SetKind("FakeMachineList")
	err := c.Client.List(ctx, &machines, client.InNamespace(c.Name))
	for i := 0; err == nil && i < len(machines.Items); i++ {
		machine := &machines.Items[i]
		patch := func(body string) error {
			return client.IgnoreNotFound(c.Client.Patch(ctx, machine, client.RawPatch(types.MergePatchType, []byte(body))))
		}
		switch id := "fake://" + machine.GetName(); {
		case machine.GetDeletionTimestamp() != nil && machine.GetAnnotations()[KeepsRunning] == "":
			err = patch(`{"metadata":{"finalizers":null}}`)
		case machine.GetDeletionTimestamp() == nil && len(machine.GetFinalizers()) == 0 && len(machine.GetOwnerReferences()) > 0:
			err = patch(fmt.Sprintf(`{"metadata":{"finalizers":["e2e.test/machine"]},"spec":{"providerID":%q},"status":{"initialization":{"provisioned":true}}}`, id))
			if err == nil {
				err = c.env.addNode(ctx, machine.GetName(), []NodeOption{c.inPool, func(node *corev1.Node) {
					// Without these, which a real kubelet reports, Cluster API never calls the Machine available.
					for _, pressure := range []corev1.NodeConditionType{corev1.NodeMemoryPressure, corev1.NodeDiskPressure, corev1.NodePIDPressure} {
						node.Status.Conditions = append(node.Status.Conditions, corev1.NodeCondition{Type: pressure, Status: corev1.ConditionFalse})
					}
					if node.Spec.ProviderID = id; strings.HasSuffix(node.Name, "control-plane") {
						node.Annotations[v1alpha1.AnnotationUnmanaged], node.Spec.Unschedulable = "true", true
					}
				}})
			}
		}
	}
	return err
}
