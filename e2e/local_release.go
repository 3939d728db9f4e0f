package e2e

import (
	"errors"

	"github.com/stretchr/testify/require"

	"github.com/sundown-dev/sundown/hack/localcluster"
)

// releasedCommit is the last release, from which an upgrade and to which a rollback have to work.
const releasedCommit = "8f573455482d22146a11a2d9ec470945dfeae467"

// Release returns the last release. It skips the test in a checkout that neither has that commit nor can fetch it.
func (c *ExclusiveCluster) Release() localcluster.Release {
	c.t.Helper()
	release, err := c.env.cluster.BuildRelease(c.ctx, releasedCommit)
	if errors.Is(err, localcluster.ErrNoCommit) {
		c.t.Skipf("THE UPGRADE TEST DID NOT RUN: %v", err)
	}
	require.NoError(c.t, err)
	return release
}

// StartRelease adds a replica of the release, and waits until it is ready.
func (c *ExclusiveCluster) StartRelease(release localcluster.Release, flags ...string) *localcluster.Controller {
	c.t.Helper()
	c.env.standard = nil
	controller, err := c.env.cluster.LaunchRelease(c.ctx, release, append([]string{"--http-provider-url=" + c.env.provider.URL}, flags...)...)
	require.NoError(c.t, err)
	c.env.controllers = append(c.env.controllers, controller)
	require.NoError(c.t, controller.AwaitReady(c.ctx))
	return controller
}
