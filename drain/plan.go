package drain

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// Treatment is what a drain does with a pod.
type Treatment string

// The treatments.
const (
	// Ignore a pod that has finished.
	Ignore Treatment = "Ignore"
	// Stay is for a pod that ends with its node.
	Stay Treatment = "Stay"
	// Evict the pod, with its own grace, when its budget allows.
	Evict Treatment = "Evict"
	// Terminating pods are on their way already, and are waited for.
	Terminating Treatment = "Terminating"
)

// Plan says what draining a node takes.
type Plan struct {
	Node string `json:"node"`
	Pods []Pod  `json:"pods"`
}

// Pod is one pod's part in a Plan.
type Pod struct {
	Namespace string    `json:"namespace"`
	Name      string    `json:"name"`
	Treatment Treatment `json:"treatment"`
	// Reason explains any treatment but Evict.
	Reason string `json:"reason,omitempty"`

	object  *corev1.Pod
	budgets budgets
}

func (p *Pod) String() string { return p.Namespace + "/" + p.Name }

// Holds reports whether the node has to wait for the pod.
func (p *Pod) Holds() bool { return p.Treatment != Ignore && p.Treatment != Stay }

// NewPlan decides what happens to each pod in the snapshot.
func NewPlan(s *Snapshot) Plan {
	plan := Plan{Node: s.Node.Name, Pods: make([]Pod, 0, len(s.Pods))}
	finder := newBudgetFinder(s.Budgets)
	for i := range s.Pods {
		object := &s.Pods[i]
		pod := Pod{Namespace: object.Namespace, Name: object.Name, object: object, budgets: finder.of(object)}
		pod.Treatment, pod.Reason = treat(object)
		plan.Pods = append(plan.Pods, pod)
	}
	slices.SortFunc(plan.Pods, func(a, b Pod) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	return plan
}

// Left counts the pods that the node still has to wait for.
func (p Plan) Left() int {
	left := 0
	for i := range p.Pods {
		if p.Pods[i].Holds() {
			left++
		}
	}
	return left
}

func treat(pod *corev1.Pod) (Treatment, string) {
	switch {
	case Finished(pod):
		return Ignore, string(pod.Status.Phase)
	case Stays(pod):
		return Stay, whyStays(pod)
	case pod.DeletionTimestamp != nil:
		return Terminating, "stopping"
	}
	return Evict, ""
}
