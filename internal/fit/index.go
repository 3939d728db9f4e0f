package fit

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/drain"
)

// Index is the cluster, reduced to what placement depends on. An update replaces a host and never
// changes one, so a Model may be used while its Index is updated.
type Index struct {
	hosts map[string]*host
	// homeless has the pods with no node under "", and those of a Node that has gone under its name.
	homeless map[string]*host
	shapes   map[string]*shape
	pods     int
}

// role is the part that a node plays when pods move.
type role int

const (
	target   role = iota // takes pods
	closed               // takes none, and may lose its own: it is cordoned, or not Ready
	queued               // its pods will have to leave
	emptying             // its pods are leaving
)

type host struct {
	*corev1.Node
	role role
	pods []*pod
	// departed and unreplaced are the Departures that are Gone and Unreplaced.
	departed, unreplaced []*pod
	claims               []types.NamespacedName
	// free is the room that there is now. Terminating pods will add stopping to it, and preemption could add expendable.
	free, stopping, expendable Amounts
	attachLimits               map[string]int32
	// taints are those that keep pods away.
	taints   []corev1.Taint
	taintsID string
	// repels is set if a pod here has anti-affinity, and displaces if one is displaced.
	repels, displaces bool
}

// pod is a pod that has not finished.
type pod struct {
	*shape
	name, version        string
	unbound, terminating bool
	// replaced is set if it is terminating, and its controller does not wait for that to make another.
	replaced bool
	// displaced is set if it is about to need a node, and a taint keeps it off its own.
	displaced bool
}

// Departure is a pod that began to terminate, or went, a moment ago.
type Departure struct {
	Pod *corev1.Pod
	// Gone is set if it has finished, or no longer exists.
	Gone bool
	// Unreplaced is set if its controller is due to make another pod, and has not been seen to.
	Unreplaced bool
}

// ReplacedAtOnce reports whether the pod's controller makes another as soon as it is terminating.
func ReplacedAtOnce(pod *corev1.Pod) bool {
	owner := metav1.GetControllerOfNoCopy(pod)
	return owner != nil && owner.Kind == "ReplicaSet"
}

// NewIndex returns the Index of an empty cluster.
func NewIndex() *Index {
	return &Index{hosts: map[string]*host{}, homeless: map[string]*host{}, shapes: map[string]*shape{}}
}

// Update replaces what is known of a node and its pods. node is nil if there is no such Node; the name "" is for
// the pods that are bound to none.
func (x *Index) Update(name string, node *corev1.Node, pods []*corev1.Pod, departures []Departure, storage Storage) {
	earlier := map[string]*pod{}
	for _, hosts := range []map[string]*host{x.hosts, x.homeless} {
		if old := hosts[name]; old != nil {
			x.pods -= len(old.pods)
			for _, p := range old.pods {
				earlier[p.name] = p
			}
			delete(hosts, name)
		}
	}
	h := newHost(node, storage)
	for _, object := range pods {
		// A gated pod is not asking for a node.
		if drain.Finished(object) || len(object.Spec.SchedulingGates) > 0 {
			continue
		}
		p, claims := &pod{name: object.Name, version: object.ResourceVersion}, drain.ClaimsOf(object)
		if last := earlier[p.name]; last != nil && p.version != "" && last.version == p.version && last.namespace == object.Namespace && len(claims) == 0 {
			p.shape = last.shape
		} else {
			p.shape = x.shapeOf(object, storage)
		}
		h.claims = append(h.claims, claims...)
		h.add(p, object)
	}
	for _, d := range departures {
		p := &pod{shape: x.shapeOf(d.Pod, storage), name: d.Pod.Name, terminating: true}
		if d.Gone {
			h.departed = append(h.departed, p)
		}
		if d.Unreplaced {
			h.unreplaced = append(h.unreplaced, p)
			h.noteIfDisplaced(p)
		}
	}
	if x.pods += len(h.pods); node != nil {
		x.hosts[name] = h
	} else if len(h.pods)+len(h.unreplaced) > 0 {
		x.homeless[name] = h
	}
	// Shapes outlive their pods. Forgetting them all only makes the next pods share less.
	if len(x.shapes) > 2*x.pods+1000 {
		clear(x.shapes)
	}
}

func newHost(node *corev1.Node, storage Storage) *host {
	h := &host{Node: node, free: Amounts{}, stopping: Amounts{}, expendable: Amounts{}}
	if node == nil {
		return h
	}
	h.role, h.free, h.attachLimits = roleOf(node), AmountsOf(node.Status.Allocatable), storage.AttachLimits(node.Name)
	h.taints = slices.DeleteFunc(slices.Clone(node.Spec.Taints), func(t corev1.Taint) bool { return t.Effect == corev1.TaintEffectPreferNoSchedule })
	if node.Spec.Unschedulable {
		h.taints = append(h.taints, cordon)
	}
	for _, t := range h.taints {
		h.taintsID += fmt.Sprintf("%s=%s:%s,", t.Key, t.Value, t.Effect)
	}
	return h
}

func (h *host) add(p *pod, object *corev1.Pod) {
	p.unbound, p.terminating = object.Spec.NodeName == "", object.DeletionTimestamp != nil
	p.replaced = p.terminating && (p.unbound || ReplacedAtOnce(object))
	h.noteIfDisplaced(p)
	h.pods, h.repels = append(h.pods, p), h.repels || len(p.repels) > 0
	h.free.Add(p.requests, -1)
	if p.terminating {
		h.stopping.Add(p.requests, 1)
	} else if p.expendable {
		h.expendable.Add(p.requests, 1)
	}
}

func (h *host) noteIfDisplaced(p *pod) {
	evicts := func(t *corev1.Taint) bool { return p.terminating || t.Effect == corev1.TaintEffectNoExecute }
	// A toleration with a time limit only puts the eviction off.
	limited := func(t corev1.Toleration) bool { return t.TolerationSeconds != nil }
	p.displaced = len(h.taints) > 0 && p.needsNode() && !tolerated(slices.DeleteFunc(slices.Clone(p.tolerations), limited), h.taints, evicts)
	h.displaces = h.displaces || p.displaced
}

// needsNode reports whether the pod, or a replacement that is yet to be made, needs another node if it loses its own.
func (p *pod) needsNode() bool { return !p.stays && !p.replaced }

// Users names the nodes, as Update does, that have a pod with one of the claims.
func (x *Index) Users(claims sets.Set[types.NamespacedName]) (nodes []string) {
	for _, hosts := range []map[string]*host{x.hosts, x.homeless} {
		for name, h := range hosts {
			if slices.ContainsFunc(h.claims, claims.Has) {
				nodes = append(nodes, name)
			}
		}
	}
	return nodes
}

// Serving reports whether pods can count on the node: it is Ready, schedulable and not leaving.
func Serving(node *corev1.Node) bool { return roleOf(node) == target }

func roleOf(node *corev1.Node) role {
	phase := v1alpha1.PhaseOf(node)
	claimed := slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == drain.TaintToBeDeleted })
	switch {
	case claimed || phase.Leaving() && phase != v1alpha1.PhaseTerminable:
		return emptying
	case phase == v1alpha1.PhaseTerminable || node.DeletionTimestamp != nil:
		return queued
	case !v1alpha1.NodeReady(node) || node.Spec.Unschedulable:
		return closed
	}
	return target
}
