package e2e

import (
	"errors"
	"os"
	"os/exec"
	"strings"

	"github.com/stretchr/testify/require"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/hack/localcluster/kubelet"
)

// StartHelm runs the real helm on Sundown's namespace. The function that it returns waits for it to succeed.
func (c *ExclusiveCluster) StartHelm(args ...string) (requireSuccess func()) {
	c.t.Helper()
	var output strings.Builder
	cmd := c.helm(args...)
	cmd.Stdout, cmd.Stderr = &output, &output
	require.NoError(c.t, cmd.Start())
	c.t.Cleanup(func() { _ = cmd.Process.Kill() }) // fails if it has ended
	return func() {
		c.t.Helper()
		require.NoError(c.t, cmd.Wait(), "helm %v\n%s", args, &output)
	}
}

// Helm is [ExclusiveCluster.StartHelm] with the wait.
func (c *ExclusiveCluster) Helm(args ...string) {
	c.t.Helper()
	c.StartHelm(args...)()
}

func (c *ExclusiveCluster) helm(args ...string) *exec.Cmd {
	c.t.Helper()
	cmd, err := c.env.cluster.Helm(c.ctx, append(args, "-n", v1alpha1.DefaultNamespace)...)
	if err != nil && os.Getenv("CI") == "" {
		c.t.Skipf("the chart's tests are left out: %v", err)
	}
	require.NoError(c.t, err)
	return cmd
}

// InstallChart stops the controllers, and replaces the installation with the Helm release "sundown" of a chart.
// The namespace, the CRD and the policies stay. Afterwards the usual installation is back.
func (c *ExclusiveCluster) InstallChart(chart string, flags ...string) {
	c.t.Helper()
	c.Helm("version")
	c.ReinstallAfterwards()
	c.StopControllers()
	service := &corev1.Service{ObjectMeta: metav1.ObjectMeta{Namespace: v1alpha1.DefaultNamespace, Name: "sundown-webhook"}}
	spec, local := Get(c.Cluster, service).Spec, Get(c.Cluster, WebhookConfiguration()).Webhooks[0].ClientConfig
	args := []string{"delete", "--ignore-not-found", "--wait=false"}
	for _, folder := range []string{"webhook", "guard", "rbac"} {
		c.MustKubectl(append(args, "-k", RepoPath("config", folder))...)
	}
	for _, file := range []string{"manager/availability.yaml", "manager/deployment.yaml", "selfsigned/secret.yaml"} {
		args = append(args, "-f", RepoPath("config", file))
	}
	c.MustKubectl(args...)

	c.t.Cleanup(func() { c.Helm("uninstall", "sundown", "--no-hooks", "--ignore-not-found") })
	c.Helm(append([]string{"install", "sundown", chart, "--skip-crds"}, flags...)...)
	Edit(c.Cluster, service, func(s *corev1.Service) { s.Spec.Type, s.Spec.ExternalName = spec.Type, spec.ExternalName })
	Edit(c.Cluster, WebhookConfiguration(), func(w *admissionregistrationv1.ValidatingWebhookConfiguration) {
		w.Webhooks[0].ClientConfig.Service.Port, w.Webhooks[0].ClientConfig.CABundle = local.Service.Port, local.CABundle
	})
}

// RunJob waits until a Job in Sundown's namespace has a running pod. It runs sundown with that pod's arguments and
// service account, requires that to succeed, ends the pod, and returns the output.
func (c *ExclusiveCluster) RunJob() string {
	c.t.Helper()
	var pods corev1.PodList
	c.Poll("a Job's pod runs", func() error {
		err := c.Client.List(c.ctx, &pods, client.InNamespace(v1alpha1.DefaultNamespace), client.HasLabels{batchv1.JobNameLabel},
			client.MatchingFields{"status.phase": string(corev1.PodRunning)})
		if err == nil && len(pods.Items) == 0 {
			return errors.New("there is none")
		}
		return err
	})
	pod := &pods.Items[0]
	cmd, err := c.env.cluster.SundownAs(c.ctx, pod.Namespace, pod.Spec.ServiceAccountName, pod.Spec.Containers[0].Args...)
	require.NoError(c.t, err)
	output, err := cmd.CombinedOutput()
	require.NoError(c.t, err, string(output))
	Edit(c.Cluster, pod, PodAnnotation(kubelet.Exit, string(corev1.PodSucceeded)))
	Await(c.Cluster, pod, "has ended", func(e Event[*corev1.Pod]) bool { return e.Gone || e.Object.Status.Phase == corev1.PodSucceeded })
	return string(output)
}
