package localcluster

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"time"
)

// The identity that config/default ships.
const (
	sundownNamespace = "sundown-system"
	sundownAccount   = "sundown"
	sundownUser      = "system:serviceaccount:" + sundownNamespace + ":" + sundownAccount
	webhookService   = "sundown-webhook"
	webhookHost      = webhookService + "." + sundownNamespace + ".svc"
)

// stopTimeout is a pod's default grace period.
const stopTimeout = 30 * time.Second

// probeClient keeps no connections, which would outlive their controller.
var probeClient = &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}

// Controller is one running replica of the real sundown program.
type Controller struct {
	// WebhookURL, MetricsURL and ProbeURL are this replica's own, with no path.
	WebhookURL, MetricsURL, ProbeURL string
	// CertDir holds this replica's tls.crt and tls.key.
	CertDir string

	process  *process
	service  *forwarder
	endpoint endpoint
	killed   atomic.Bool
}

// StartController is [Cluster.LaunchController], then [Controller.AwaitReady].
// A controller that does not become ready is killed.
func (c *Cluster) StartController(ctx context.Context, flags ...string) (*Controller, error) {
	controller, err := c.LaunchController(ctx, flags...)
	if err != nil {
		return nil, err
	}
	if err := controller.AwaitReady(ctx); err != nil {
		controller.Kill()
		return nil, err
	}
	return controller, nil
}

// LaunchController runs sundown under the service account that [Cluster.Install]
// created, with leader election and an authenticated webhook. The flags override the ones it sets.
func (c *Cluster) LaunchController(ctx context.Context, flags ...string) (*Controller, error) {
	if !c.build.finished() {
		c.progress("Building sundown (the first build takes a few minutes)")
	}
	if err := c.build.wait(ctx); err != nil {
		return nil, err
	}
	return c.launch(ctx, filepath.Join(c.build.bin, "sundown"), append([]string{"--webhook-authenticate"}, flags...))
}

func (c *Cluster) launch(ctx context.Context, program string, flags []string) (*Controller, error) {
	kubeconfig, err := c.KubeconfigFor(ctx, sundownNamespace, sundownAccount)
	if err != nil {
		return nil, fmt.Errorf("%w; has Install run?", err)
	}
	ports, err := freePorts(3)
	if err != nil {
		return nil, err
	}
	name := fmt.Sprintf("sundown-%d", c.controllers.Add(1))
	certDir := c.path(name + "-certs")
	if err := c.serving.write(certDir); err != nil {
		return nil, err
	}
	args := append([]string{
		"--kubeconfig=" + kubeconfig,
		"--namespace=" + sundownNamespace,
		"--leader-elect=true",
		"--webhook-bind-address=" + address(ports[0]),
		"--webhook-cert-dir=" + certDir,
		"--metrics-bind-address=" + address(ports[1]),
		"--health-probe-bind-address=" + address(ports[2]),
	}, flags...)

	c.progress("Starting sundown")
	p, err := c.run(name, program, args...)
	if err != nil {
		return nil, err
	}
	webhook := lastFlag(args, "--webhook-bind-address")
	controller := &Controller{
		WebhookURL: "https://" + webhook,
		MetricsURL: "http://" + lastFlag(args, "--metrics-bind-address"),
		ProbeURL:   "http://" + lastFlag(args, "--health-probe-bind-address"),
		CertDir:    lastFlag(args, "--webhook-cert-dir"),
		process:    p,
		service:    c.service,
	}
	controller.endpoint = endpoint{address: webhook, ready: controller.ready}
	c.service.add(&controller.endpoint)
	go func() {
		<-p.done
		c.service.remove(&controller.endpoint)
	}()
	return controller, nil
}

// lastFlag returns the value that wins when a flag is given more than once.
func lastFlag(args []string, name string) (value string) {
	for i, arg := range args {
		if v, ok := strings.CutPrefix(arg, name+"="); ok {
			value = v
		} else if arg == name && i+1 < len(args) {
			value = args[i+1]
		}
	}
	return value
}

func (c *Controller) ready(ctx context.Context) error {
	return getOK(ctx, probeClient, c.ProbeURL+"/readyz")
}

// AwaitReady waits for /readyz. If the controller exits or the context ends
// first, the error holds the last /readyz body and the tail of the log.
func (c *Controller) AwaitReady(ctx context.Context) error {
	var answer *statusError
	return await(ctx, c.process.name+" to be ready", func(ctx context.Context) error {
		err := c.ready(ctx)
		if err == nil || errors.As(err, &answer) || answer == nil {
			return err
		}
		return fmt.Errorf("%w, and before that %w", err, answer)
	}, c.process)
}

// Stop sends SIGTERM and waits. It fails if the exit was not clean, as when the
// race detector fired. A controller that was killed has nothing more to report,
// except a data race that it had logged.
func (c *Controller) Stop() error {
	c.service.remove(&c.endpoint)
	c.process.signal(syscall.SIGTERM)
	c.process.signal(syscall.SIGCONT) // it may be frozen
	select {
	case <-c.process.done:
	case <-time.After(stopTimeout):
		c.Kill()
		return fmt.Errorf("%s was still running %s after SIGTERM; %s", c.process.name, stopTimeout, c.process.tail())
	}
	// The report is rarely in the tail, since the program carries on after it.
	if _, report, raced := strings.Cut(c.Log(), "WARNING: DATA RACE"); raced {
		report, _, _ = strings.Cut(report, "==================")
		return fmt.Errorf("%s had a DATA RACE:%s", c.process.name, report)
	}
	if c.process.err != nil && !c.killed.Load() {
		return c.process.exitError()
	}
	return nil
}

// Kill ends the controller with no chance to clean up, and waits until it is gone.
func (c *Controller) Kill() {
	if !c.process.exited() {
		c.killed.Store(true)
	}
	c.process.kill()
	c.service.remove(&c.endpoint)
	c.service.disconnect(&c.endpoint)
}

// Freeze suspends the controller, as a long pause would. It leaves the webhook's
// rotation at once, so that calls go to another replica instead of timing out.
func (c *Controller) Freeze() {
	c.process.signal(syscall.SIGSTOP)
	c.service.remove(&c.endpoint)
	c.service.disconnect(&c.endpoint)
}

// Thaw lets a frozen controller carry on.
func (c *Controller) Thaw() {
	c.process.signal(syscall.SIGCONT)
	if !c.process.exited() {
		c.service.add(&c.endpoint)
	}
}

// Log returns all that the controller has printed. It is gone once the cluster stops.
func (c *Controller) Log() string { return c.process.log() }

// PID returns its process id.
func (c *Controller) PID() int { return c.process.cmd.Process.Pid }

// Done is closed when the controller has exited.
func (c *Controller) Done() <-chan struct{} { return c.process.done }
