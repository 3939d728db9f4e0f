package localcluster

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"strconv"

	"github.com/go-logr/logr"
	"github.com/go-logr/logr/funcr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sundown-dev/sundown/hack/localcluster/kubelet"
	"github.com/sundown-dev/sundown/hack/programs"
)

// forever is a grace period that never ends: simulated kubelets send no heartbeats.
const forever = "87600h"

func (c *Cluster) startControlPlane(ctx context.Context) error {
	ports, err := freePorts(3)
	if err != nil {
		return err
	}
	apiPort, etcdURL, peerURL := ports[0], "https://"+address(ports[1]), "https://"+address(ports[2])
	if err := c.writeKeys(); err != nil {
		return err
	}
	if err := c.connect("https://" + address(apiPort)); err != nil {
		return err
	}

	c.progress("Starting etcd and kube-apiserver")
	etcd, err := c.startEtcd(ctx, etcdURL, peerURL)
	if err != nil {
		return err
	}
	if c.apiServer, err = c.startAPIServer(apiPort, etcdURL); err != nil {
		return err
	}
	if err := await(ctx, "kube-apiserver to be ready", c.apiServerReady, etcd, c.apiServer); err != nil {
		return err
	}

	c.progress("Starting kube-controller-manager, kube-scheduler and the simulated kubelets")
	manager, err := c.startComponent("kube-controller-manager", programs.ControllerManager,
		"--use-service-account-credentials",
		// Its write to each new node collides with the removal of the not-ready
		// taint, which then backs off. Only real kubelets read what it writes.
		"--controllers="+cmp.Or(c.options.Controllers, "*,-ttl"),
		"--root-ca-file="+c.path(caFile),
		"--node-monitor-grace-period="+forever,
		"--node-startup-grace-period="+forever,
		// It creates this folder, by default under /usr.
		"--flex-volume-plugin-dir="+c.path("flexvolume"))
	if err != nil {
		return err
	}
	scheduler, err := c.startComponent("kube-scheduler", programs.Scheduler)
	if err != nil {
		return err
	}
	if err := c.startKubelets(ctx); err != nil {
		return err
	}
	// No pod is admitted before its namespace has this account.
	return await(ctx, "the default service account", func(ctx context.Context) error {
		return c.Client.Get(ctx, client.ObjectKey{Namespace: "default", Name: "default"}, &corev1.ServiceAccount{})
	}, etcd, c.apiServer, manager, scheduler)
}

func (c *Cluster) startEtcd(ctx context.Context, clientURL, peerURL string) (*process, error) {
	data, err := c.tempDir("/dev/shm")
	if err != nil {
		data = c.path("etcd")
	}
	// Without client certificates, any user of this machine could write to the store.
	args := []string{
		"--data-dir=" + data,
		"--listen-client-urls=" + clientURL,
		"--advertise-client-urls=" + clientURL,
		"--listen-peer-urls=" + peerURL,
		"--initial-advertise-peer-urls=" + peerURL,
		"--initial-cluster=default=" + peerURL,
		"--client-cert-auth",
		"--trusted-ca-file=" + c.path(caFile),
		"--cert-file=" + c.path(certFile),
		"--key-file=" + c.path(keyFile),
		"--peer-client-cert-auth",
		"--peer-trusted-ca-file=" + c.path(caFile),
		"--peer-cert-file=" + c.path(certFile),
		"--peer-key-file=" + c.path(keyFile),
	}
	// Versions that have this flag do not all list it in their help.
	const noFsync = "--unsafe-no-fsync"
	probe := exec.CommandContext(ctx, c.programs[programs.Etcd], noFsync, "--version")
	if probe.Env = c.environ(); probe.Run() == nil {
		args = append(args, noFsync)
	}
	return c.run("etcd", c.programs[programs.Etcd], args...)
}

func (c *Cluster) startAPIServer(port int, etcdURL string) (*process, error) {
	args := []string{
		"--bind-address=" + loopback,
		"--advertise-address=" + loopback,
		"--secure-port=" + strconv.Itoa(port),
		// Endpoints may not hold a loopback address.
		"--endpoint-reconciler-type=none",
		"--service-cluster-ip-range=10.96.0.0/16",
		"--etcd-servers=" + etcdURL,
		"--etcd-cafile=" + c.path(caFile),
		"--etcd-certfile=" + c.path(certFile),
		"--etcd-keyfile=" + c.path(keyFile),
		"--cert-dir=" + c.Dir,
		"--tls-cert-file=" + c.path(certFile),
		"--tls-private-key-file=" + c.path(keyFile),
		"--client-ca-file=" + c.path(caFile),
		"--authorization-mode=Node,RBAC",
		"--enable-admission-plugins=NodeRestriction",
		"--allow-privileged",
		"--service-account-issuer=https://kubernetes.default.svc",
		"--service-account-key-file=" + c.path(tokenKeyFile),
		"--service-account-signing-key-file=" + c.path(tokenKeyFile),
	}
	if c.options.Audit {
		flags, err := c.auditFlags()
		if err != nil {
			return nil, err
		}
		args = append(args, flags...)
	}
	return c.run("kube-apiserver", c.programs[programs.APIServer], args...)
}

// startComponent runs a client of the API server under its usual identity.
func (c *Cluster) startComponent(name string, program programs.Name, flags ...string) (*process, error) {
	kubeconfig, err := c.certKubeconfig(c.Config.Host, "system:"+name)
	if err != nil {
		return nil, err
	}
	return c.run(name, c.programs[program], append(flags,
		"--kubeconfig="+kubeconfig,
		"--leader-elect=false",
		"--bind-address="+loopback,
		"--secure-port=0",
		"--kube-api-qps=2000",
		"--kube-api-burst=4000")...)
}

func (c *Cluster) startKubelets(ctx context.Context) error {
	file, err := os.Create(c.path("kubelet.log"))
	if err != nil {
		return err
	}
	if err := c.onStop(file.Close); err != nil {
		return err
	}
	log := funcr.New(func(_, line string) { _, _ = fmt.Fprintln(file, line) }, funcr.Options{LogTimestamp: true})
	kubelets, err := kubelet.Start(logr.NewContext(ctx, log), c.Config)
	if err != nil {
		return err
	}
	return c.onStop(func() error { kubelets.Stop(); return nil })
}

func (c *Cluster) apiServerReady(ctx context.Context) error {
	httpClient, err := rest.HTTPClientFor(c.Config)
	if err != nil {
		return err
	}
	return getOK(ctx, httpClient, c.Config.Host+"/readyz")
}

// RestartAPIServer kills the API server, which drops every watch, starts it on
// the same port and waits until it is ready.
func (c *Cluster) RestartAPIServer(ctx context.Context) error {
	c.mu.Lock()
	old := c.apiServer
	c.mu.Unlock()

	old.kill()
	next, err := c.run(old.name, old.cmd.Path, old.cmd.Args[1:]...)
	if err != nil {
		return err
	}
	c.mu.Lock()
	c.apiServer = next
	c.mu.Unlock()
	return await(ctx, "kube-apiserver to be ready again", c.apiServerReady, next)
}

// run starts a program that lasts until Stop at the latest.
func (c *Cluster) run(name, program string, args ...string) (*process, error) {
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env = c.Dir, c.environ()
	p, err := startProcess(name, c.path(name+".log"), cmd)
	if err != nil {
		return nil, err
	}
	// The data is thrown away, so a graceful shutdown would only cost time.
	return p, c.onStop(func() error { p.kill(); return nil })
}
