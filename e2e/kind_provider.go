package e2e

import (
	"context"
	"crypto/rand"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/cert"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sundown-dev/sundown/api/v1alpha1"
)

// ContainerProvider runs examples/http-provider, to remove workers' containers. It returns the chart's values for it.
func (c *KindCluster) ContainerProvider() []string {
	c.t.Helper()
	host := c.gateway()
	probe, err := new(net.ListenConfig).Listen(c.ctx, "tcp", net.JoinHostPort(host, "0"))
	require.NoError(c.t, err, "the gateway of kind's network must be an address of this machine, as it is with Docker on Linux")
	address := probe.Addr().String()
	require.NoError(c.t, probe.Close())

	chain, key, err := cert.GenerateSelfSignedCertKey(host, nil, nil)
	require.NoError(c.t, err)
	token := []byte(rand.Text())
	dir, args := c.t.TempDir(), []string{"--listen=" + address}
	for flag, content := range map[string][]byte{"tls-cert-file": chain, "tls-key-file": key, "token-file": token} {
		require.NoError(c.t, os.WriteFile(filepath.Join(dir, flag), content, 0o600))
		args = append(args, "--"+flag+"="+filepath.Join(dir, flag))
	}
	ctx, stop := context.WithCancel(c.ctx)
	server := c.kind.command(ctx, "http-provider", append(args, "--", "docker", "rm", "-fv", "{node}")...)
	server.Stderr, server.WaitDelay = c.t.Output(), time.Second
	c.t.Cleanup(func() {
		stop()
		_ = server.Wait() // it says only that it was killed
	})
	require.NoError(c.t, server.Start())

	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: v1alpha1.DefaultNamespace}}
	require.NoError(c.t, client.IgnoreAlreadyExists(c.Client.Create(c.ctx, namespace)))
	Create(c.Cluster, &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace.Name, Name: c.Name},
		Data:       map[string][]byte{"ca.crt": chain, "token": token},
	})
	return []string{"providers.http.url=https://" + address, "providers.http.caSecret=" + c.Name, "providers.http.tokenSecret=" + c.Name}
}

// gateway is this machine's address on the network of the cluster's containers.
func (c *KindCluster) gateway() string {
	c.t.Helper()
	gateways := strings.Fields(c.Run("docker", "inspect", "-f", "{{range .NetworkSettings.Networks}}{{.Gateway}} {{end}}", c.kind.controlPlane))
	require.Len(c.t, gateways, 1, "the control plane's container should be on kind's network alone")
	return gateways[0]
}

// HasContainer says whether the node's container exists, running or not.
func (c *KindCluster) HasContainer(node string) bool {
	c.t.Helper()
	return slices.Contains(strings.Fields(c.Run("kind", "get", "nodes", "--name", c.kind.name)), node)
}

// ContainerRemoved returns when Docker removed the node's container, which it must have done since then.
func (c *KindCluster) ContainerRemoved(node string, since time.Time) time.Time {
	c.t.Helper()
	nanos, err := strconv.ParseInt(c.Run("docker", "events", "--since", since.Format(time.RFC3339Nano), "--until", time.Now().Format(time.RFC3339Nano),
		"--filter", "container="+node, "--filter", "event=destroy", "--format", "{{.TimeNano}}"), 10, 64)
	require.NoError(c.t, err, "Docker should have recorded one removal of container %s", node)
	return time.Unix(0, nanos)
}
