package placement

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/drain"
)

// Model is a cluster, indexed for [Model.Fit]. It never changes, so it is safe to share.
type Model struct {
	hosts       []*host
	byName      map[string]*host
	unscheduled []*pod
	// bound holds the pods that are on a node, by namespace, and repelling those of them with anti-affinity.
	bound     map[string][]*pod
	repelling []*pod
	claims    map[types.NamespacedName]*corev1.PersistentVolumeClaim
	volumes   map[string]*corev1.PersistentVolume
}

// role is the part that a node plays when pods move.
type role int

const (
	target   role = iota // takes pods
	closed               // takes none, and keeps its own
	queued               // its pods will have to leave
	emptying             // its pods are leaving
)

type host struct {
	*corev1.Node
	index int
	role  role
	pods  []*pod
	// free is the room that there is now, and freeSoon the room once terminating pods have gone.
	free, freeSoon amounts
}

// pod is a pod that has not finished.
type pod struct {
	*corev1.Pod
	host     *host // nil if unscheduled
	stays    bool
	requests amounts
	ports    []corev1.ContainerPort
	repels   []term
}

func (p *pod) terminating() bool { return p.DeletionTimestamp != nil }

// NewModel indexes the cluster, in time linear in its size.
func NewModel(c Cluster) *Model {
	m := &Model{
		byName:  make(map[string]*host, len(c.Nodes)),
		bound:   map[string][]*pod{},
		claims:  make(map[types.NamespacedName]*corev1.PersistentVolumeClaim, len(c.Claims)),
		volumes: make(map[string]*corev1.PersistentVolume, len(c.Volumes)),
	}
	for i := range c.Nodes {
		node := &c.Nodes[i]
		free := amountsOf(node.Status.Allocatable)
		h := &host{Node: node, index: i, role: roleOf(node), free: free, freeSoon: maps.Clone(free)}
		m.hosts = append(m.hosts, h)
		m.byName[node.Name] = h
	}
	for i := range c.Pods {
		if !drain.Finished(&c.Pods[i]) {
			m.add(&c.Pods[i])
		}
	}
	for i := range c.Claims {
		m.claims[types.NamespacedName{Namespace: c.Claims[i].Namespace, Name: c.Claims[i].Name}] = &c.Claims[i]
	}
	for i := range c.Volumes {
		m.volumes[c.Volumes[i].Name] = &c.Volumes[i]
	}
	return m
}

func (m *Model) add(object *corev1.Pod) {
	p := &pod{
		Pod: object, host: m.byName[object.Spec.NodeName], stays: drain.Stays(object),
		requests: requestsOf(object), ports: hostPortsOf(object), repels: antiAffinityOf(object),
	}
	if p.host == nil {
		// A gated pod is not asking for a node. One whose Node has gone is about to be replaced.
		waiting := p.Spec.NodeName == "" && !p.terminating() && len(p.Spec.SchedulingGates) == 0
		if orphaned := p.Spec.NodeName != "" && !p.stays && !p.terminating(); waiting || orphaned {
			m.unscheduled = append(m.unscheduled, p)
		}
		return
	}
	p.host.pods = append(p.host.pods, p)
	p.host.free.subtract(p.requests)
	if !p.terminating() {
		p.host.freeSoon.subtract(p.requests)
	}
	m.bound[p.Namespace] = append(m.bound[p.Namespace], p)
	if len(p.repels) > 0 {
		m.repelling = append(m.repelling, p)
	}
}

func roleOf(node *corev1.Node) role {
	phase := v1alpha1.PhaseOf(node)
	autoscaled := slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == drain.TaintToBeDeleted })
	ready := slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	})
	switch {
	case autoscaled || phase.Leaving() && phase != v1alpha1.PhaseTerminable:
		return emptying
	case phase == v1alpha1.PhaseTerminable || node.DeletionTimestamp != nil:
		return queued
	case !ready || node.Spec.Unschedulable:
		return closed
	}
	return target
}

// perNode reports whether no two nodes have the same value for the label, as with the host name.
func (m *Model) perNode(key string) bool {
	seen := make(map[string]bool, len(m.hosts))
	for _, h := range m.hosts {
		if value, ok := h.Labels[key]; ok {
			if seen[value] {
				return false
			}
			seen[value] = true
		}
	}
	return true
}
