package e2e

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sundown-dev/sundown/hack/localcluster"
)

// SystemNodes are untainted and unmanaged. They host the pods of Sundown's own Deployment.
var SystemNodes = []string{"system-1", "system-2"}

// environment is a local control plane with Sundown installed and running.
type environment struct {
	cluster  *localcluster.Cluster
	provider *fakeProvider
	// controllers are all that were ever started, kept for their logs. Only exclusive tests add to them.
	controllers []*localcluster.Controller
	// standard is the one with default flags; nil from when a test tampers with controllers until it has ended.
	standard *localcluster.Controller
}

func startEnvironment(ctx context.Context) (*environment, error) {
	cluster, err := localcluster.Start(ctx, localcluster.Options{Progress: os.Stderr, Race: raceEnabled, Audit: true})
	if err != nil {
		return nil, err
	}
	env := &environment{cluster: cluster, provider: startFakeProvider(cluster.Client)}
	if err = cluster.Install(ctx); err == nil {
		err = env.restore(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, env.stop())
	}
	return env, nil
}

// restore puts in place what every test may count on.
func (e *environment) restore(ctx context.Context) error {
	for _, name := range SystemNodes {
		err := e.cluster.Client.Get(ctx, client.ObjectKey{Name: name}, NodeNamed(name))
		if apierrors.IsNotFound(err) {
			err = e.addNode(ctx, name, nil)
		}
		if err != nil {
			return fmt.Errorf("system node %s: %w", name, err)
		}
	}
	return e.restoreController(ctx)
}

func (e *environment) stop() error {
	defer e.provider.Close()
	return errors.Join(e.stopControllers(), e.crashes(), e.cluster.Stop())
}

func (e *environment) addNode(ctx context.Context, name string, opts []NodeOption) error {
	return e.cluster.AddNode(ctx, apply(localcluster.NewNode(name), opts))
}

// Requests returns Sundown's own API requests, by the audit log, about the test's nodes and namespace. The log
// trails the requests a little: use [Cluster.Poll] to wait for one.
func (c *Cluster) Requests() []localcluster.Request {
	c.t.Helper()
	requests, err := c.env.cluster.Requests()
	require.NoError(c.t, err)
	return slices.DeleteFunc(requests, func(r localcluster.Request) bool { return r.Namespace != c.Name && !c.owns(r.Name) })
}

// RestartAPIServer drops every watch, and returns when the API server is ready again.
func (c *ExclusiveCluster) RestartAPIServer() {
	c.t.Helper()
	require.NoError(c.t, c.env.cluster.RestartAPIServer(c.ctx))
}
