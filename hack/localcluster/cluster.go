package localcluster

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"

	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sundown-dev/sundown/hack/programs"
)

// Options are the choices that cannot change once a cluster runs.
type Options struct {
	// Progress receives a line for each slow step. Nil is silent.
	Progress io.Writer
	// Race builds Sundown's programs with the race detector.
	Race bool
	// Audit records Sundown's API calls for [Cluster.Requests].
	Audit bool
	// Controllers is the controller manager's flag of that name. If it is empty, nearly all run.
	Controllers string
}

// Cluster is a running control plane. Its methods are safe for concurrent use.
type Cluster struct {
	// Dir holds the cluster's keys, its kubeconfigs and a NAME.log per program.
	Dir string
	// Kubeconfig is the path of an administrator's kubeconfig.
	Kubeconfig string
	// Config is the administrator's, with no client-side rate limit.
	Config *rest.Config
	// Client is the administrator's. It has no cache, and knows Sundown's types.
	Client client.WithWatch

	options     Options
	root        string
	programs    map[programs.Name]string
	ca          *authority
	serving     keyPair
	build       *build
	service     *forwarder
	audit       auditLog
	controllers atomic.Int64 // launched so far, to name their files

	mu        sync.Mutex
	apiServer *process
	cleanups  []func() error
	stopped   bool
}

// Start boots a control plane and its kubelets, with no nodes and no Sundown.
// The context bounds start-up only. A failed Start leaves nothing behind.
func Start(ctx context.Context, options Options) (*Cluster, error) {
	if options.Progress == nil {
		options.Progress = io.Discard
	}
	c := &Cluster{options: options}
	if err := c.start(ctx); err != nil {
		return nil, errors.Join(fmt.Errorf("start the local cluster: %w", err), c.Stop())
	}
	return c, nil
}

func (c *Cluster) start(ctx context.Context) (err error) {
	if c.root, err = programs.Root(); err != nil {
		return err
	}
	if c.Dir, err = c.tempDir(""); err != nil {
		return err
	}
	// The build is the slowest step, and needs none of the others.
	c.build = startBuild(c.root, c.Dir, c.options.Race)
	if err := c.onStop(c.build.stop); err != nil {
		return err
	}
	c.programs, err = programs.Find(ctx, c.options.Progress,
		programs.Etcd, programs.APIServer, programs.ControllerManager, programs.Scheduler, programs.Kubectl)
	if err != nil {
		return err
	}
	if c.service, err = newForwarder(); err != nil {
		return err
	}
	if err := c.onStop(c.service.close); err != nil {
		return err
	}
	return c.startControlPlane(ctx)
}

// Stop ends everything the cluster started, controllers included, and removes
// Dir. To learn whether a controller exits cleanly, call its own Stop first.
// Calling Stop again does nothing.
func (c *Cluster) Stop() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	var errs []error
	for _, cleanup := range slices.Backward(c.cleanups) {
		errs = append(errs, cleanup())
	}
	c.cleanups, c.stopped = nil, true
	return errors.Join(errs...)
}

// CA returns the PEM certificate that verifies the webhook.
func (c *Cluster) CA() []byte { return slices.Clone(c.ca.pem) }

// onStop leaves a cleanup for Stop, or runs it now if Stop came first.
func (c *Cluster) onStop(cleanup func() error) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.stopped {
		return errors.Join(errors.New("the cluster is stopped"), cleanup())
	}
	c.cleanups = append(c.cleanups, cleanup)
	return nil
}

// tempDir makes a private folder that lasts until Stop.
func (c *Cluster) tempDir(parent string) (string, error) {
	dir, err := os.MkdirTemp(parent, "sundown-cluster-")
	if err != nil {
		return "", err
	}
	return dir, c.onStop(func() error { return os.RemoveAll(dir) })
}

func (c *Cluster) path(name string) string { return filepath.Join(c.Dir, name) }

func (c *Cluster) progress(line string) {
	_, _ = fmt.Fprintln(c.options.Progress, line) // a lost progress line is no reason to fail
}
