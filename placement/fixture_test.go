package placement_test

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sundown-dev/sundown/api/v1alpha1"
)

const (
	hostKey = corev1.LabelHostname
	zoneKey = corev1.LabelTopologyZone
	gpu     = "example.com/gpu"
)

type (
	nodeOption = func(*corev1.Node)
	podOption  = func(*corev1.Pod)
)

// node is Ready, with 8 cores.
func node(name string, opts ...nodeOption) corev1.Node {
	n := corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{hostKey: name}},
		Status: corev1.NodeStatus{
			Allocatable: list("cpu=8 memory=32Gi ephemeral-storage=100Gi pods=110"),
			Conditions:  []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
		},
	}
	for _, opt := range opts {
		opt(&n)
	}
	return n
}

func list(pairs string) corev1.ResourceList {
	l := corev1.ResourceList{}
	for pair := range strings.FieldsSeq(pairs) {
		name, quantity, _ := strings.Cut(pair, "=")
		l[corev1.ResourceName(name)] = resource.MustParse(quantity)
	}
	return l
}

func has(pairs string) nodeOption {
	return func(n *corev1.Node) {
		for name, quantity := range list(pairs) {
			n.Status.Allocatable[name] = quantity
		}
	}
}

func labelled(key, value string) nodeOption { return func(n *corev1.Node) { n.Labels[key] = value } }
func zone(name string) nodeOption           { return labelled(zoneKey, name) }
func phase(p v1alpha1.Phase) nodeOption     { return labelled(v1alpha1.LabelPhase, string(p)) }

func tainted(key string, effect corev1.TaintEffect) nodeOption {
	return func(n *corev1.Node) { n.Spec.Taints = append(n.Spec.Taints, corev1.Taint{Key: key, Effect: effect}) }
}

// pod is in namespace shop. Its app label is its name up to the first dash.
func pod(name, node, requests string, opts ...podOption) corev1.Pod {
	app, _, _ := strings.Cut(name, "-")
	p := corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: name, Labels: map[string]string{"app": app}},
		Spec:       corev1.PodSpec{NodeName: node, Containers: []corev1.Container{container(requests)}},
	}
	for _, opt := range opts {
		opt(&p)
	}
	return p
}

func container(requests string) corev1.Container {
	return corev1.Container{Resources: corev1.ResourceRequirements{Requests: list(requests)}}
}

func daemon(p *corev1.Pod) {
	p.OwnerReferences = []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "DaemonSet", Name: "d", Controller: new(true)}}
}

func terminating(p *corev1.Pod) { p.DeletionTimestamp = new(metav1.Now()) }
func finished(p *corev1.Pod)    { p.Status.Phase = corev1.PodSucceeded }
func elsewhere(p *corev1.Pod)   { p.Namespace = "other" }

func selects(key, value string) podOption {
	return func(p *corev1.Pod) { p.Spec.NodeSelector = map[string]string{key: value} }
}

func port(number int32, ip string, protocol corev1.Protocol) podOption {
	return func(p *corev1.Pod) {
		p.Spec.Containers[0].Ports = []corev1.ContainerPort{{HostPort: number, HostIP: ip, Protocol: protocol}}
	}
}

func appIs(app string) *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: map[string]string{"app": app}}
}

func terms(app, key string, namespaces []*metav1.LabelSelector) []corev1.PodAffinityTerm {
	term := corev1.PodAffinityTerm{TopologyKey: key, LabelSelector: appIs(app)}
	for _, selector := range namespaces {
		term.NamespaceSelector = selector
	}
	return []corev1.PodAffinityTerm{term}
}

func avoids(app, key string, namespaces ...*metav1.LabelSelector) podOption {
	return func(p *corev1.Pod) {
		p.Spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{
			RequiredDuringSchedulingIgnoredDuringExecution: terms(app, key, namespaces),
		}}
	}
}

func joins(app, key string, namespaces ...*metav1.LabelSelector) podOption {
	return func(p *corev1.Pod) {
		p.Spec.Affinity = &corev1.Affinity{PodAffinity: &corev1.PodAffinity{
			RequiredDuringSchedulingIgnoredDuringExecution: terms(app, key, namespaces),
		}}
	}
}

func spreads(key string, skew int32, edits ...func(*corev1.TopologySpreadConstraint)) podOption {
	return func(p *corev1.Pod) {
		c := corev1.TopologySpreadConstraint{
			TopologyKey: key, MaxSkew: skew, WhenUnsatisfiable: corev1.DoNotSchedule, LabelSelector: appIs(p.Labels["app"]),
		}
		for _, edit := range edits {
			edit(&c)
		}
		p.Spec.TopologySpreadConstraints = append(p.Spec.TopologySpreadConstraints, c)
	}
}
