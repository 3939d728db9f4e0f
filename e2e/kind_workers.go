package e2e

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/require"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sundown-dev/sundown/await"
)

// takeWorkers deletes the workers' Nodes, so that each test sees its own join, as on the local cluster.
func (k *kindBackend) takeWorkers(ctx context.Context) error {
	var nodes corev1.NodeList
	if err := k.admin.List(ctx, &nodes); err != nil {
		return err
	}
	for _, node := range nodes.Items {
		if !strings.HasPrefix(node.Spec.ProviderID, "kind://") {
			return fmt.Errorf("node %s is not one of kind's", node.Name)
		}
	}
	for _, node := range nodes.Items {
		if metav1.HasLabel(node.ObjectMeta, "node-role.kubernetes.io/control-plane") {
			k.controlPlane = node.Name
			continue
		}
		if err := k.admin.Delete(ctx, &node); err != nil {
			return fmt.Errorf("delete node %s, which no policy may manage: %w", node.Name, err)
		}
		k.workers = append(k.workers, node)
	}
	return nil
}

// returnWorkers rejoins the workers whose containers still exist.
func (k *kindBackend) returnWorkers(ctx context.Context) error {
	if len(k.workers) == 0 {
		return nil
	}
	containers, err := k.output(ctx, "kind", "get", "nodes", "--name", k.name)
	for _, worker := range k.workers {
		if slices.Contains(strings.Fields(containers), worker.Name) {
			err = errors.Join(err, k.addNode(ctx, worker.Name, nil))
		}
	}
	return err
}

func (k *kindBackend) nextNode(c *Cluster) string {
	c.t.Helper()
	require.Less(c.t, len(c.nodes), len(k.workers), "the test needs more workers than the kind cluster has")
	name := k.workers[len(c.nodes)].Name
	c.Poll("the last Node named "+name+" is gone", func() error { return c.journal.forget(keyOf(NodeNamed(name))) })
	return name
}

// forget drops the history of a deleted object, so that its name can be used again.
func (j *journal) forget(k key) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	if events := j.events[k]; len(events) > 0 && !events[len(events)-1].Gone {
		return errors.New(describeLast(events))
	}
	delete(j.events, k)
	return nil
}

// addNode makes the Node itself, since one that the kubelet registered would get pod addresses that nothing routes.
func (k *kindBackend) addNode(ctx context.Context, name string, opts []NodeOption) error {
	ctx, cancel := context.WithTimeout(ctx, waitTimeout)
	defer cancel()
	was := k.workers[slices.IndexFunc(k.workers, func(n corev1.Node) bool { return n.Name == name })]
	node := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: maps.Clone(was.Labels), Annotations: maps.Clone(was.Annotations)},
		Spec:       corev1.NodeSpec{ProviderID: was.Spec.ProviderID, PodCIDR: was.Spec.PodCIDR, PodCIDRs: was.Spec.PodCIDRs},
	}
	// Only the new kubelet may report on the new Node.
	if _, err := k.output(ctx, "docker", "exec", name, "systemctl", "stop", "kubelet"); err != nil {
		return err
	}
	if err := k.admin.Create(ctx, apply(node, opts)); err != nil {
		return err
	}
	// reset-failed, because systemd refuses to restart a unit too often.
	if _, err := k.output(ctx, "docker", "exec", name, "sh", "-c", "systemctl reset-failed kubelet; systemctl restart kubelet"); err != nil {
		return err
	}
	_, err := await.For(ctx, await.Objects[*corev1.Node](k.admin, &corev1.NodeList{}, client.MatchingFields{metav1.ObjectNameField: name}),
		func(s await.State[*corev1.Node]) (bool, error) { return slices.ContainsFunc(s.List(), takesPods), nil })
	if err != nil {
		return fmt.Errorf("wait until node %s is Ready: %w", name, err)
	}
	return nil
}

func takesPods(node *corev1.Node) bool {
	return KubeletReports(node) && !slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool {
		return t.Key == corev1.TaintNodeNotReady || t.Key == corev1.TaintNodeUnreachable
	})
}

// KubeletReports says whether the node is Ready.
func KubeletReports(node *corev1.Node) bool {
	return slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	})
}

// StopKubelet silences a worker until it next joins.
func (c *KindCluster) StopKubelet(node string) {
	c.t.Helper()
	c.Run("docker", "exec", node, "systemctl", "stop", "kubelet")
}

// Restart restarts a worker's container, and waits until its new kubelet has renewed the node's Lease.
func (c *KindCluster) Restart(node string) {
	c.t.Helper()
	routes := c.Run("docker", "exec", node, "ip", "route", "show", "scope", "global")
	c.Run("docker", "restart", node)
	restarted := time.Now()
	// A network with no agent of its own does not bring back the routes to the other nodes' pods.
	for route := range strings.Lines(routes) {
		c.Run("docker", append([]string{"exec", node, "ip", "route", "replace"}, strings.Fields(route)...)...)
	}
	lease := &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: corev1.NamespaceNodeLease, Name: node}}
	c.Poll("the kubelet of "+node+" is back", func() error {
		// Not every node image starts it at boot. This fails until systemd is up.
		if _, err := c.kind.output(c.ctx, "docker", "exec", node, "systemctl", "start", "kubelet"); err != nil {
			return err
		}
		if renewed := Get(c.Cluster, lease).Spec.RenewTime; renewed == nil || renewed.Time.Before(restarted) {
			return fmt.Errorf("it last renewed its Lease at %v", renewed)
		}
		return nil
	})
}
