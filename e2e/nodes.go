package e2e

import (
	"fmt"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sundown-dev/sundown/api/v1alpha1"
)

// NodeController is the identity under which Kubernetes deletes the nodes of vanished machines. It is exempt.
const NodeController = "system:serviceaccount:kube-system:node-controller"

// NodeOption edits a node before it joins.
type NodeOption = func(*corev1.Node)

// Cordoned makes a node unschedulable.
func Cordoned(node *corev1.Node) { node.Spec.Unschedulable = true }

// NodeLabel labels a node.
func NodeLabel(key, value string) NodeOption {
	return func(node *corev1.Node) { metav1.SetMetaDataLabel(&node.ObjectMeta, key, value) }
}

// NodeAnnotation annotates a node.
func NodeAnnotation(key, value string) NodeOption {
	return func(node *corev1.Node) { metav1.SetMetaDataAnnotation(&node.ObjectMeta, key, value) }
}

// NodeNamed stands for a node in the generic functions, such as [Await], [Get] and [History].
func NodeNamed(name string) *corev1.Node {
	return &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}}
}

// Node adds a node to the test's pool, and returns its name once a policy manages it.
func (c *Cluster) Node(opts ...NodeOption) string {
	c.t.Helper()
	name := c.UnmanagedNode(opts...)
	c.AwaitNode(name, "is managed", func(node *corev1.Node) bool { return node.Labels[v1alpha1.LabelPolicy] != "" })
	return name
}

// UnmanagedNode is [Cluster.Node] for a node that its options keep out of every policy.
func (c *Cluster) UnmanagedNode(opts ...NodeOption) string {
	c.t.Helper()
	name := c.backend.nextNode(c)
	c.nodes = append(c.nodes, name)
	c.Rejoin(name, opts...)
	return name
}

// Rejoin adds a Node under the name of one that has gone.
func (c *Cluster) Rejoin(name string, opts ...NodeOption) {
	c.t.Helper()
	require.NoError(c.t, c.backend.addNode(c.ctx, name, append([]NodeOption{c.inPool}, opts...)))
}

func (c *Cluster) inPool(node *corev1.Node) {
	metav1.SetMetaDataLabel(&node.ObjectMeta, PoolLabel, c.Name)
	node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: PoolLabel, Value: c.Name, Effect: corev1.TaintEffectNoSchedule})
}

// Selector selects the test's nodes, for kubectl's -l.
func (c *Cluster) Selector() string { return PoolLabel + "=" + c.Name }

func (c *Cluster) pool() map[string]string { return map[string]string{PoolLabel: c.Name} }

func (c *Cluster) owns(node string) bool {
	return strings.HasPrefix(node, c.Name) || slices.Contains(c.nodes, node)
}

// AwaitNode is [AwaitState] for a node.
func (c *Cluster) AwaitNode(node, step string, done func(*corev1.Node) bool) *corev1.Node {
	c.t.Helper()
	return AwaitState(c, NodeNamed(node), step, done)
}

// AwaitPolicy waits until the named policy manages the node; for "", until none does.
func (c *Cluster) AwaitPolicy(node, policy string) *corev1.Node {
	c.t.Helper()
	return c.AwaitNode(node, fmt.Sprintf("has policy %q", policy), func(n *corev1.Node) bool {
		return n.Labels[v1alpha1.LabelPolicy] == policy
	})
}

// AwaitPhase waits until the node is in the phase.
func (c *Cluster) AwaitPhase(node string, phase v1alpha1.Phase) *corev1.Node {
	c.t.Helper()
	return c.AwaitNode(node, "is "+string(phase), func(n *corev1.Node) bool { return v1alpha1.PhaseOf(n) == phase })
}

// AwaitBlocked waits until the node is blocked for that cause, and its detail contains all of the details.
func (c *Cluster) AwaitBlocked(node string, cause v1alpha1.Cause, details ...string) *corev1.Node {
	c.t.Helper()
	return c.AwaitNode(node, fmt.Sprintf("is blocked by %s, mentioning %q", cause, details), func(n *corev1.Node) bool {
		missing := func(detail string) bool { return !strings.Contains(n.Annotations[v1alpha1.AnnotationDetail], detail) }
		return v1alpha1.BlockedBy(n) == cause && !slices.ContainsFunc(details, missing)
	})
}

// AwaitSealed waits until the node is sealed.
func (c *Cluster) AwaitSealed(node string) *corev1.Node {
	c.t.Helper()
	return c.AwaitNode(node, "is sealed", v1alpha1.Sealed)
}

// AwaitInService waits until the node has no phase and Sundown has undone its changes.
func (c *Cluster) AwaitInService(node string) *corev1.Node {
	c.t.Helper()
	return c.AwaitNode(node, "is in service", func(n *corev1.Node) bool {
		return v1alpha1.PhaseOf(n) == "" && !v1alpha1.Sealed(n) && v1alpha1.BlockedBy(n) == "" &&
			n.Annotations[v1alpha1.AnnotationState] == ""
	})
}

// AwaitGone waits until the nodes are deleted.
func (c *Cluster) AwaitGone(nodes ...string) {
	c.t.Helper()
	for _, node := range nodes {
		AwaitDeleted(c, NodeNamed(node))
	}
}
