package e2e

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/stretchr/testify/require"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/drain"
)

const sundownLabel = "app.kubernetes.io/name"

// Replicas lists, live, Sundown's pods that have not exited, terminating ones included.
func (c *KindCluster) Replicas() []corev1.Pod {
	c.t.Helper()
	var list corev1.PodList
	require.NoError(c.t, c.Client.List(c.ctx, &list, client.InNamespace(v1alpha1.DefaultNamespace), client.MatchingLabels{sundownLabel: "sundown"}))
	return slices.DeleteFunc(list.Items, func(pod corev1.Pod) bool { return drain.Finished(&pod) })
}

// Leader waits until a pod that serves holds the lease, and returns it.
func (c *KindCluster) Leader() *corev1.Pod {
	c.t.Helper()
	var leader *corev1.Pod
	c.Poll("a ready replica leads", func() error {
		lease := &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: v1alpha1.DefaultNamespace, Name: v1alpha1.LeaseName}}
		if err := c.Client.Get(c.ctx, client.ObjectKeyFromObject(lease), lease); err != nil {
			return err
		}
		for _, pod := range c.Replicas() {
			if holder := lease.Spec.HolderIdentity; holder != nil && strings.HasPrefix(*holder, pod.Name+"_") && IsReady(&pod) {
				leader = &pod
				return nil
			}
		}
		return fmt.Errorf("the lease %s", describeObject(lease))
	})
	return leader
}

// RestartSundown starts a rolling restart, and calls meanwhile again and again until only new replicas are left.
func (c *KindCluster) RestartSundown(meanwhile func()) {
	c.t.Helper()
	old := c.Replicas()
	c.MustKubectl("rollout", "restart", "deployment/sundown", "-n", v1alpha1.DefaultNamespace)
	c.Poll("every replica is replaced", func() error {
		meanwhile()
		for _, pod := range c.Replicas() {
			if !IsReady(&pod) || slices.ContainsFunc(old, func(o corev1.Pod) bool { return o.UID == pod.UID }) {
				return fmt.Errorf("%s", describeObject(&pod))
			}
		}
		return nil
	})
}

// MoveSundownTo puts every replica on the node, and leaves the control plane open for them to return to.
func (c *KindCluster) MoveSundownTo(node string) {
	c.t.Helper()
	c.MustKubectl("taint", "node", node, PoolLabel+"-")
	c.MustKubectl("cordon", c.kind.controlPlane)
	defer c.MustKubectl("uncordon", c.kind.controlPlane)
	c.RestartSundown(func() {})
}

// Undeploy runs `make undeploy`, which takes the test's policy too, and returns what it printed.
func (c *KindCluster) Undeploy() string {
	c.t.Helper()
	c.t.Cleanup(func() { c.Run("make", "deploy") })
	return c.Run("make", "undeploy")
}

// HelmInstall installs the chart with these values, each KEY=VALUE, and puts back the test's policy.
func (c *KindCluster) HelmInstall(values []string, opts ...PolicyOption) {
	c.t.Helper()
	c.t.Cleanup(c.HelmUninstall)
	values = append([]string{"image.tag=e2e", "certManager.enabled=" + strconv.FormatBool(os.Getenv("CONFIG") == "default")}, values...)
	c.Run("helm", "install", "sundown", "charts/sundown", "-n", v1alpha1.DefaultNamespace, "--create-namespace",
		"--wait", "--timeout=3m", "--set", strings.Join(values, ","))
	c.Policy(c.Name, opts...)
}

// HelmUninstall removes the release, if it is there.
func (c *KindCluster) HelmUninstall() {
	c.t.Helper()
	c.Run("helm", "uninstall", "sundown", "-n", v1alpha1.DefaultNamespace, "--ignore-not-found", "--wait", "--timeout=3m")
}

// AwaitWebhook waits until the API server reaches Sundown, which is a moment after its pods are ready.
func (c *KindCluster) AwaitWebhook(node string) {
	c.t.Helper()
	c.Poll("the webhook answers", func() error {
		if err := c.Client.Delete(c.ctx, NodeNamed(node), client.DryRunAll); err == nil || !strings.Contains(err.Error(), "dry run") {
			return fmt.Errorf("a dry run got: %w", err)
		}
		return nil
	})
}
