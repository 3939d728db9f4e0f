package e2e

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/sundown-dev/sundown/hack/localcluster"
)

// crash matches the race detector's report, a fatal panic, and one that controller-runtime or net/http recovered.
var crash = regexp.MustCompile(`WARNING: DATA RACE|panic: |fatal error: |Observed a panic|panic serving`)

const reportedCrashBytes = 8 << 10

// Controller returns the running controller, to kill, stop or freeze. A new one replaces it after the test.
func (c *ExclusiveCluster) Controller() *localcluster.Controller {
	c.env.standard = nil
	return c.env.running()[0]
}

// StopControllers stops every replica.
func (c *ExclusiveCluster) StopControllers() {
	c.t.Helper()
	require.NoError(c.t, c.env.stopControllers())
}

// StartController adds a replica, and waits until it is ready.
func (c *ExclusiveCluster) StartController(flags ...string) *localcluster.Controller {
	c.t.Helper()
	controller, err := c.env.startController(c.ctx, flags...)
	require.NoError(c.t, err)
	return controller
}

// RestartController replaces every replica with one that has these flags.
func (c *ExclusiveCluster) RestartController(flags ...string) *localcluster.Controller {
	c.t.Helper()
	c.StopControllers()
	return c.StartController(flags...)
}

// FailToStart runs a controller that must give up by itself and exit non-zero, and returns its log.
func (c *ExclusiveCluster) FailToStart(flags ...string) string {
	c.t.Helper()
	controller, err := c.env.launchController(c.ctx, flags...)
	require.NoError(c.t, err)
	for w := c.startWait("the controller exits"); !exited(controller); {
		pause(w, controller.Done(), controller.Log)
	}
	require.ErrorContains(c.t, controller.Stop(), "exit status", controller.Log())
	return controller.Log()
}

// ControllerLog returns what all controllers of the run have logged.
func (c *Cluster) ControllerLog() string {
	var log strings.Builder
	for _, controller := range c.env.controllers {
		log.WriteString(controller.Log())
	}
	return log.String()
}

// Webhook returns the address of the controller's webhook server, and a client that trusts it.
func (c *Cluster) Webhook() (url string, trusting *http.Client) {
	c.t.Helper()
	roots := x509.NewCertPool()
	require.True(c.t, roots.AppendCertsFromPEM(c.env.cluster.CA()))
	transport := &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12}}
	c.t.Cleanup(transport.CloseIdleConnections)
	return c.env.running()[0].WebhookURL, &http.Client{Transport: transport, Timeout: waitTimeout}
}

func (e *environment) launchController(ctx context.Context, flags ...string) (*localcluster.Controller, error) {
	e.standard = nil
	controller, err := e.cluster.LaunchController(ctx, append([]string{"--http-provider-url=" + e.provider.URL}, flags...)...)
	if err != nil {
		return nil, err
	}
	e.controllers = append(e.controllers, controller)
	return controller, nil
}

func (e *environment) startController(ctx context.Context, flags ...string) (*localcluster.Controller, error) {
	controller, err := e.launchController(ctx, flags...)
	if err != nil {
		return nil, err
	}
	return controller, controller.AwaitReady(ctx)
}

func (e *environment) restoreController(ctx context.Context) error {
	if e.standard != nil {
		return nil
	}
	stopErr := e.stopControllers()
	controller, err := e.startController(ctx)
	e.standard = controller
	return errors.Join(stopErr, err)
}

func (e *environment) stopControllers() error {
	e.standard = nil
	var errs []error
	for _, controller := range e.running() {
		errs = append(errs, controller.Stop())
	}
	return errors.Join(errs...)
}

func (e *environment) running() []*localcluster.Controller {
	return slices.DeleteFunc(slices.Clone(e.controllers), exited)
}

func exited(controller *localcluster.Controller) bool {
	select {
	case <-controller.Done():
		return true
	default:
		return false
	}
}

// crashes reports data races and panics, which a test could otherwise outlive unaware.
func (e *environment) crashes() error {
	var errs []error
	for _, controller := range e.controllers {
		log := controller.Log()
		if at := crash.FindStringIndex(log); at != nil {
			errs = append(errs, fmt.Errorf("the controller's log shows a data race or a panic:\n%.*s", reportedCrashBytes, log[at[0]:]))
		}
	}
	return errors.Join(errs...)
}
