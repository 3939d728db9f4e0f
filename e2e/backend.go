package e2e

import (
	"context"
	"flag"
	"os/exec"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

var kindName = flag.String("kind", "", "`name` of the kind cluster that hack/kind/run.sh has prepared; by default, start a local cluster")

// backend is what differs between a local cluster and kind, for the tests that run on both.
type backend interface {
	config() *rest.Config
	client() client.WithWatch
	kubectl(ctx context.Context, args ...string) *exec.Cmd
	// nextNode returns a name that has no Node and no history.
	nextNode(c *Cluster) string
	// addNode returns once pods can run on the node.
	addNode(ctx context.Context, name string, opts []NodeOption) error
	container() corev1.Container
	controllerLog(c *Cluster) string
	stop() error
}

func startBackend(ctx context.Context) (backend, error) {
	if *kindName != "" {
		return connectKind(ctx, *kindName)
	}
	return startEnvironment(ctx)
}
