package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

// ExclusiveCluster is the whole cluster, for a test that runs alone.
type ExclusiveCluster struct {
	*Cluster
}

// Exclusive is [New] for a test that disturbs what all tests share. Go runs such tests one by one, before the
// parallel ones have made anything. Afterwards the system nodes and the default controller are back.
func Exclusive(t *testing.T, opts ...PolicyOption) *ExclusiveCluster {
	t.Helper()
	skipIfShort(t)
	if shared.env == nil {
		t.Skip("needs the local cluster")
	}
	t.Cleanup(func() { assert.NoError(t, shared.env.restore(shared.ctx), "restore the cluster") })
	return &ExclusiveCluster{newCluster(t, opts)}
}

// ReinstallAfterwards must be called by a test that edits or deletes part of Sundown's installation.
func (c *ExclusiveCluster) ReinstallAfterwards() {
	c.t.Cleanup(func() { assert.NoError(c.t, c.env.cluster.Install(c.ctx), "reinstall") })
}
