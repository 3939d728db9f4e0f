package reads

import (
	"reflect"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Index is safe for concurrent use. A node has one step at a time.
type Index struct {
	cached client.Reader

	mu sync.Mutex
	// open are the steps that are running, and kept the last of each node that waits.
	open    sets.Set[*Recorder]
	kept    map[string]*Recorder
	readers map[key]sets.Set[*Recorder]
}

// New returns an empty Index of reads from that cache.
func New(cached client.Reader) *Index {
	return &Index{cached: cached, open: sets.New[*Recorder](), kept: map[string]*Recorder{}, readers: map[key]sets.Set[*Recorder]{}}
}

// Begin returns the reader for a step of the node. It has to be ended.
func (x *Index) Begin(node string) *Recorder {
	r := &Recorder{index: x, node: node, keys: map[key]struct{}{}, selectors: map[string][]labels.Selector{}, podLabels: map[string][]labels.Set{}}
	x.mu.Lock()
	defer x.mu.Unlock()
	x.open.Insert(r)
	return r
}

// End puts the step's reads in place of the node's earlier ones or, if the node waits for none of them, drops both.
func (r *Recorder) End(waits bool) {
	x := r.index
	x.mu.Lock()
	defer x.mu.Unlock()
	x.open.Delete(r)
	if x.forget(r.node); !waits {
		return
	}
	x.kept[r.node] = r
	for k := range r.keys {
		if x.readers[k] == nil {
			x.readers[k] = sets.New[*Recorder]()
		}
		x.readers[k].Insert(r)
	}
}

// Forget drops the reads of a node that has gone.
func (x *Index) Forget(node string) {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.forget(node)
}

func (x *Index) forget(node string) {
	if r := x.kept[node]; r != nil {
		for k := range r.keys {
			if x.readers[k].Delete(r).Len() == 0 {
				delete(x.readers, k)
			}
		}
		delete(x.kept, node)
	}
}

// ReadersOf names the nodes that have read the object, or looked for one like it. A node may come more than once.
func (x *Index) ReadersOf(object client.Object) (nodes []string) {
	x.mu.Lock()
	defer x.mu.Unlock()
	collect := func(k key, concerns func(*Recorder) bool) {
		for r := range x.readers[k] {
			if concerns(r) {
				nodes = append(nodes, r.node)
			}
		}
		for r := range x.open {
			if _, read := r.keys[k]; read && concerns(r) {
				nodes = append(nodes, r.node)
			}
		}
	}
	kind, namespace, always := reflect.TypeOf(object), object.GetNamespace(), func(*Recorder) bool { return true }
	collect(key{kind: kind, namespace: namespace, name: object.GetName()}, always)
	if owner := metav1.GetControllerOfNoCopy(object); owner != nil {
		collect(key{kind: kind, controller: string(owner.UID)}, always)
	}
	switch object := object.(type) {
	case *corev1.Pod:
		if object.Spec.NodeName == "" {
			collect(unscheduledPods, func(r *Recorder) bool { return len(r.podLabels[namespace]) > 0 })
		}
		collect(key{kind: kind, namespace: namespace}, func(r *Recorder) bool {
			return slices.ContainsFunc(r.selectors[namespace], func(s labels.Selector) bool { return s.Matches(labels.Set(object.Labels)) })
		})
	case *policyv1.PodDisruptionBudget:
		// A budget with an invalid selector selects nothing.
		if selector, err := metav1.LabelSelectorAsSelector(object.Spec.Selector); err == nil {
			collect(key{kind: kind, namespace: namespace}, func(r *Recorder) bool {
				return slices.ContainsFunc(r.podLabels[namespace], func(set labels.Set) bool { return selector.Matches(set) })
			})
		}
	}
	return nodes
}
