package e2e

import (
	"context"
	"os/exec"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func (e *environment) config() *rest.Config { return e.cluster.Config }

func (e *environment) client() client.WithWatch { return e.cluster.Client }

func (e *environment) kubectl(ctx context.Context, args ...string) *exec.Cmd {
	return e.cluster.Kubectl(ctx, args...)
}

func (*environment) nextNode(c *Cluster) string { return c.next(c.Name) }

// container is never started, so its image is never pulled.
func (*environment) container() corev1.Container {
	return corev1.Container{Name: "main", Image: "pause"}
}

func (*environment) controllerLog(c *Cluster) string { return c.ControllerLog() }
