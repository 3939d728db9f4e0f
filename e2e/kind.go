package e2e

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/hack/programs"
)

// KindCluster is the whole of a kind cluster, with Sundown running in it.
type KindCluster struct {
	*Cluster
	kind *kindBackend
}

// Kind is [New] for a test that needs real kubelets and containers. Anywhere else, it skips the test.
func Kind(t *testing.T, opts ...PolicyOption) *KindCluster {
	t.Helper()
	skipIfShort(t)
	kind, ok := shared.backend.(*kindBackend)
	if !ok {
		t.Skip("needs kind: run make e2e-kind")
	}
	return &KindCluster{Cluster: newCluster(t, opts), kind: kind}
}

// kindBackend is a kind cluster in which Sundown runs on the control plane, which leaves the workers to the tests.
type kindBackend struct {
	name, root, dir string
	restConfig      *rest.Config
	admin           client.WithWatch
	controlPlane    string
	// workers are the Nodes as they were found. Between tests a worker has a container and no Node.
	workers []corev1.Node
}

func connectKind(ctx context.Context, name string) (*kindBackend, error) {
	dir, err := os.MkdirTemp("", "sundown-kind-")
	if err != nil {
		return nil, err
	}
	k := &kindBackend{name: name, dir: dir}
	if err = k.connect(ctx); err == nil {
		err = k.takeWorkers(ctx)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("use kind cluster %q: %w", name, err), k.stop())
	}
	return k, nil
}

// connect asks kind for the kubeconfig, so that no other cluster can be reached by mistake.
func (k *kindBackend) connect(ctx context.Context) (err error) {
	if k.root, err = programs.Root(); err != nil {
		return err
	}
	kubeconfig, err := k.output(ctx, "kind", "get", "kubeconfig", "--name", k.name)
	if err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(k.dir, "kubeconfig"), []byte(kubeconfig), 0o600); err != nil {
		return err
	}
	if k.restConfig, err = clientcmd.RESTConfigFromKubeConfig([]byte(kubeconfig)); err != nil {
		return err
	}
	k.restConfig.QPS = -1
	scheme := runtime.NewScheme()
	if err := errors.Join(clientgoscheme.AddToScheme(scheme), v1alpha1.AddToScheme(scheme)); err != nil {
		return err
	}
	k.admin, err = client.NewWithWatch(k.restConfig, client.Options{Scheme: scheme})
	return err
}

func (k *kindBackend) stop() error {
	return errors.Join(k.returnWorkers(context.Background()), os.RemoveAll(k.dir))
}

func (k *kindBackend) config() *rest.Config { return k.restConfig }

func (k *kindBackend) client() client.WithWatch { return k.admin }

func (k *kindBackend) kubectl(ctx context.Context, args ...string) *exec.Cmd {
	return k.command(ctx, "kubectl", args...)
}

// container runs hack/kind/workload.
func (*kindBackend) container() corev1.Container {
	get := func(path string) *corev1.HTTPGetAction {
		return &corev1.HTTPGetAction{Path: path, Port: intstr.FromInt32(8080)}
	}
	return corev1.Container{
		Name:            "main",
		Image:           "sundown-workload:e2e",
		ImagePullPolicy: corev1.PullNever,
		ReadinessProbe:  &corev1.Probe{ProbeHandler: corev1.ProbeHandler{HTTPGet: get("/ready")}, PeriodSeconds: 1, TimeoutSeconds: 5},
		Lifecycle:       &corev1.Lifecycle{PreStop: &corev1.LifecycleHandler{HTTPGet: get("/prestop")}},
	}
}

func (k *kindBackend) controllerLog(c *Cluster) string {
	log, err := k.output(c.cleanupContext(), "kubectl", "logs", "-n", v1alpha1.DefaultNamespace, "-l", sundownLabel+"=sundown", "--tail=-1")
	if err != nil {
		c.t.Log(err)
	}
	return log
}

// command runs in the checkout, with every way to the user's cluster and settings pointed at this cluster instead.
func (k *kindBackend) command(ctx context.Context, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir = k.root
	cmd.Env = slices.DeleteFunc(cmd.Environ(), func(v string) bool {
		return strings.HasPrefix(v, "HELM_") || strings.HasPrefix(v, "KUBERNETES_")
	})
	cmd.Env = append(cmd.Env, "KUBECONFIG="+filepath.Join(k.dir, "kubeconfig"), "KUBECACHEDIR="+filepath.Join(k.dir, "cache"), "KUBERC=off")
	return cmd
}

func (k *kindBackend) output(ctx context.Context, program string, args ...string) (string, error) {
	var stderr bytes.Buffer
	cmd := k.command(ctx, program, args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s %s: %w\n%s%s", program, strings.Join(args, " "), err, out, &stderr)
	}
	return string(out), nil
}

// Run runs a program that has to succeed, from the top of the checkout, and returns its standard output.
func (c *KindCluster) Run(program string, args ...string) string {
	c.t.Helper()
	out, err := c.kind.output(c.ctx, program, args...)
	require.NoError(c.t, err)
	c.t.Logf("$ %s %s\n%s", program, strings.Join(args, " "), out)
	return strings.TrimSpace(out)
}
