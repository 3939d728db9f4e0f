package e2e

import (
	"errors"
	"io"
	"net/http"
	"regexp"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/hack/localcluster"
)

var leading = regexp.MustCompile(`(?m)^leader_election_master_status\{.*\} 1$`)

// KeepReplicas starts controllers until so many run, as their Deployment would.
func (c *ExclusiveCluster) KeepReplicas(count int) {
	c.t.Helper()
	for len(c.env.running()) < count {
		c.StartController()
	}
}

// KillLeader kills the replica that leads, and frees its Lease so that the next need not wait for it to expire.
func (c *ExclusiveCluster) KillLeader() {
	c.t.Helper()
	leader := c.awaitLeader(nil)
	lease := Get(c.Cluster, &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: v1alpha1.DefaultNamespace, Name: v1alpha1.LeaseName}})
	leader.Kill()
	Edit(c.Cluster, lease, func(live *coordinationv1.Lease) {
		if ptr.Equal(live.Spec.HolderIdentity, lease.Spec.HolderIdentity) {
			live.Spec.HolderIdentity = nil
		}
	})
}

// FreezeLeader suspends the replica that leads until another has waited out its Lease and meanwhile has returned.
// It then wakes believing that it still leads, and FreezeLeader returns once it has found out and exited.
func (c *ExclusiveCluster) FreezeLeader(meanwhile func()) {
	c.t.Helper()
	frozen := c.awaitLeader(nil)
	frozen.Freeze()
	c.awaitLeader(frozen)
	meanwhile()
	frozen.Thaw()
	for w := c.startWait("the deposed leader exits"); !exited(frozen); {
		pause(w, frozen.Done(), frozen.Log)
	}
}

func (c *ExclusiveCluster) awaitLeader(except *localcluster.Controller) (leader *localcluster.Controller) {
	c.t.Helper()
	c.env.standard = nil
	c.Poll("a replica leads", func() error {
		for _, leader = range c.env.running() {
			if leader != except && c.leads(leader) {
				return nil
			}
		}
		return errors.New("none says so in its metrics")
	})
	return leader
}

func (c *ExclusiveCluster) leads(controller *localcluster.Controller) bool {
	request, err := http.NewRequestWithContext(c.ctx, http.MethodGet, controller.MetricsURL+"/metrics", nil)
	if err != nil {
		return false
	}
	response, err := (&http.Client{Timeout: waitTimeout}).Do(request)
	if err != nil {
		return false
	}
	defer func() { _ = response.Body.Close() }()
	metrics, err := io.ReadAll(response.Body)
	return err == nil && leading.Match(metrics)
}
