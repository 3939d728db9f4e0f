package placement

import (
	"fmt"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/drain"
	"github.com/sundown-dev/sundown/internal/fit"
)

// Model is a cluster, indexed for [Model.Fit]. It is safe to share.
type Model struct {
	mu    *sync.Mutex
	model *fit.Model
}

// NewModel indexes the cluster, in time linear in its size.
func NewModel(c Cluster) *Model {
	storage, volumes := claimedVolumes{}, map[string]*corev1.PersistentVolume{}
	for i := range c.Volumes {
		volumes[c.Volumes[i].Name] = &c.Volumes[i]
	}
	for i := range c.Claims {
		storage[types.NamespacedName{Namespace: c.Claims[i].Namespace, Name: c.Claims[i].Name}] = volumes[c.Claims[i].Spec.VolumeName]
	}
	pods := map[string][]*corev1.Pod{}
	for i := range c.Pods {
		pods[c.Pods[i].Spec.NodeName] = append(pods[c.Pods[i].Spec.NodeName], &c.Pods[i])
	}
	index := fit.NewIndex()
	for i := range c.Nodes {
		index.Update(c.Nodes[i].Name, &c.Nodes[i], pods[c.Nodes[i].Name], nil, storage)
		delete(pods, c.Nodes[i].Name)
	}
	for name, homeless := range pods {
		index.Update(name, nil, homeless, nil, storage)
	}
	return &Model{mu: &sync.Mutex{}, model: index.Model()}
}

type claimedVolumes map[types.NamespacedName]*corev1.PersistentVolume

func (v claimedVolumes) VolumeOf(claim types.NamespacedName) *corev1.PersistentVolume {
	return v[claim]
}
func (claimedVolumes) AttachLimits(string) map[string]int32 { return nil }

// Fit lists, sorted, the pods that might be left without a node if this one went. None means that it
// can go, in whatever order the scheduler takes the pods and whichever nodes it picks.
//
// The node's pods compete with unscheduled pods and with those that have to leave draining nodes. With countQueued they
// also compete with those on nodes that are terminable, cordoned or not Ready. Such a pod is itself listed if it has
// somewhere to go, and might not without this node. A node that the model does not have strands nothing.
func (m *Model) Fit(node string, countQueued bool) (misfits []Misfit) {
	if m.model == nil {
		return nil
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, misfit := range m.model.Fit(node, countQueued) {
		misfits = append(misfits, Misfit(misfit))
	}
	return misfits
}

// Serving reports whether pods can count on the node: it is Ready, schedulable and not leaving.
func Serving(node *corev1.Node) bool { return fit.Serving(node) }

// Misfit is a pod that might be left without a node.
type Misfit struct {
	// Pod is namespace/name.
	Pod string `json:"pod"`
	// Reason is the cause. It holds no counts or node names, so it changes only when the cause does.
	Reason string `json:"reason"`
	// Unknown is set if nothing speaks against the pod but that it cannot be evaluated.
	Unknown bool `json:"unknown,omitempty"`
}

// Blocker says that a node waits for room for the pod.
func (m Misfit) Blocker() drain.Blocker {
	message := fmt.Sprintf("pod %s might not fit without this node: %s; add room for it", m.Pod, m.Reason)
	if m.Unknown {
		message = fmt.Sprintf("Sundown cannot tell whether pod %s would fit without this node: %s; more room will not change that; "+
			"check it yourself, then annotate the node %s=true and delete it", m.Pod, m.Reason, v1alpha1.AnnotationUrgent)
	}
	blocker := drain.Block(v1alpha1.CauseNoRoom, message)
	blocker.Object = "pod " + m.Pod
	return blocker
}
