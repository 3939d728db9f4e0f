package reads

import (
	"context"
	"reflect"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sundown-dev/sundown/drain"
	"github.com/sundown-dev/sundown/internal/workload"
)

// key says where to look for the readers of an object. It has one of the name and the controller, or neither.
type key struct {
	kind            reflect.Type
	namespace, name string
	controller      string
}

var (
	podKind    = reflect.TypeFor[*corev1.Pod]()
	budgetKind = reflect.TypeFor[*policyv1.PodDisruptionBudget]()
	// unscheduledPods stands for the pods that have no node.
	unscheduledPods = key{kind: podKind}
)

// Recorder is a reader for one step of one node.
type Recorder struct {
	index *Index
	node  string
	// The index's lock guards these.
	keys map[key]struct{}
	// selectors are those that pods were listed by, and podLabels those of the node's own pods. Both are by namespace.
	selectors map[string][]labels.Selector
	podLabels map[string][]labels.Set
}

// Get implements client.Reader.
func (r *Recorder) Get(ctx context.Context, name client.ObjectKey, object client.Object, options ...client.GetOption) error {
	r.note(key{kind: reflect.TypeOf(object), namespace: name.Namespace, name: name.Name})
	return r.index.cached.Get(ctx, name, object, options...)
}

// List implements client.Reader. It notes the lists of pods, ReplicaSets and budgets. Any other list, and that of
// the node's own pods, needs a watch that knows whom to wake.
func (r *Recorder) List(ctx context.Context, list client.ObjectList, options ...client.ListOption) error {
	o := new(client.ListOptions).ApplyOptions(options)
	field := func(name string) (string, bool) {
		if o.FieldSelector == nil {
			return "", false
		}
		return o.FieldSelector.RequiresExactMatch(name)
	}
	controller, byController := field(workload.ControllerField)
	node, byNode := field(drain.NodeNameField)
	switch list := list.(type) {
	case *policyv1.PodDisruptionBudgetList:
		r.note(key{kind: budgetKind, namespace: o.Namespace})
	case *appsv1.ReplicaSetList:
		r.note(key{kind: reflect.TypeFor[*appsv1.ReplicaSet](), controller: controller})
	case *corev1.PodList:
		switch {
		case byController:
			r.note(key{kind: podKind, controller: controller})
		case byNode && node == "":
			r.note(unscheduledPods)
		case byNode && node == r.node:
			defer r.noteOwnPods(list)
		case o.LabelSelector != nil:
			r.noteSelector(o.Namespace, o.LabelSelector)
		}
	}
	return r.index.cached.List(ctx, list, options...)
}

func (r *Recorder) note(k key) {
	r.index.mu.Lock()
	defer r.index.mu.Unlock()
	r.keys[k] = struct{}{}
}

func (r *Recorder) noteSelector(namespace string, selector labels.Selector) {
	r.index.mu.Lock()
	defer r.index.mu.Unlock()
	r.keys[key{kind: podKind, namespace: namespace}], r.selectors[namespace] = struct{}{}, append(r.selectors[namespace], selector)
}

// noteOwnPods keeps one copy of the labels that replicas share in the cache.
func (r *Recorder) noteOwnPods(list *corev1.PodList) {
	r.index.mu.Lock()
	defer r.index.mu.Unlock()
	for i := range list.Items {
		pod := &list.Items[i]
		shared := func(other labels.Set) bool {
			return reflect.ValueOf(other).Pointer() == reflect.ValueOf(pod.Labels).Pointer()
		}
		if !slices.ContainsFunc(r.podLabels[pod.Namespace], shared) {
			r.podLabels[pod.Namespace] = append(r.podLabels[pod.Namespace], pod.Labels)
		}
	}
}
