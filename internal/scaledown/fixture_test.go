package scaledown_test

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/controllers/room"
	"github.com/sundown-dev/sundown/internal/fit"
	"github.com/sundown-dev/sundown/internal/scaledown"
	"github.com/sundown-dev/sundown/placement"
)

const policy = "default"

// cluster has nodes of 10 cores, and no volumes.
type cluster struct {
	nodes []*corev1.Node
	pods  map[string][]*corev1.Pod
}

func (*cluster) VolumeOf(types.NamespacedName) *corev1.PersistentVolume { return nil }
func (*cluster) AttachLimits(string) map[string]int32                   { return nil }

// node adds one, with a pod for each request of CPU.
func (c *cluster) node(name string, pods ...string) *corev1.Node {
	node := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{corev1.LabelHostname: name, v1alpha1.LabelPolicy: policy}},
		Status: corev1.NodeStatus{
			Allocatable: corev1.ResourceList{"cpu": resource.MustParse("10"), "memory": resource.MustParse("64Gi"), "pods": resource.MustParse("110")},
			Conditions:  []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
		},
	}
	c.nodes = append(c.nodes, node)
	for i, cpu := range pods {
		c.add(podOn(name, name+"-"+string(rune('a'+i)), cpu))
	}
	return node
}

func podOn(node, name, cpu string) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: name, OwnerReferences: []metav1.OwnerReference{{Kind: "StatefulSet", Controller: new(true)}}},
		Spec: corev1.PodSpec{NodeName: node, Containers: []corev1.Container{{
			Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{"cpu": resource.MustParse(cpu)}},
		}}},
	}
}

func (c *cluster) add(pod *corev1.Pod) {
	if c.pods == nil {
		c.pods = map[string][]*corev1.Pod{}
	}
	c.pods[pod.Spec.NodeName] = append(c.pods[pod.Spec.NodeName], pod)
}

func (c *cluster) index() *fit.Index {
	index := fit.NewIndex()
	for _, node := range c.nodes {
		index.Update(node.Name, node, c.pods[node.Name], nil, c)
	}
	index.Update("", nil, c.pods[""], nil, c)
	return index
}

func (c *cluster) question(node *corev1.Node) room.Question {
	var pods []corev1.Pod
	for _, pod := range c.pods[node.Name] {
		pods = append(pods, *pod)
	}
	usage := placement.Utilization(node, pods, false)
	return room.Question{Node: node.Name, Automatic: true, Policy: node.Labels[v1alpha1.LabelPolicy], Percent: usage.Percent, Empty: usage.Pods == 0}
}

// candidates are all the nodes in service.
func (c *cluster) candidates() (all []scaledown.Candidate) {
	for _, node := range c.nodes {
		if fit.Serving(node) {
			all = append(all, scaledown.Candidate{Question: c.question(node), Tainted: v1alpha1.Waiting(node)})
		}
	}
	return all
}
