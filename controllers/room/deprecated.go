package room

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/drain"
	"github.com/sundown-dev/sundown/placement"
)

// Surveyor answers one caller at a time, from its question until its write. It is safe for concurrent use.
//
// Deprecated: it reads the whole cluster for each question, and the controller no longer uses it. Use placement.Model.
type Surveyor struct {
	cached client.Reader
	wake   func(node string)

	held sync.Mutex
	// written are the holders' nodes, until the cache has caught up with them.
	written map[string]*corev1.Node

	mu     sync.Mutex
	asking sets.Set[string]
}

// New returns a Surveyor. It calls wake for each node that has asked, when its answer may have changed.
//
// Deprecated: see Surveyor.
func New(cached client.Reader, wake func(node string)) *Surveyor {
	return &Surveyor{cached: cached, wake: wake, written: map[string]*corev1.Node{}, asking: sets.New[string]()}
}

// Hold takes the Surveyor, unless another caller has it. Release must follow a yes.
func (s *Surveyor) Hold() bool { return s.held.TryLock() }

// Release ends a hold. written is the node as the holder stored it, or nil if it stored nothing.
func (s *Surveyor) Release(written *corev1.Node) {
	if written != nil {
		s.written[written.Name] = written
	}
	s.held.Unlock()
}

// Changed takes note that a node, a pod or a volume has changed.
func (s *Surveyor) Changed() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for node := range s.asking {
		time.AfterFunc(200*time.Millisecond+time.Duration(s.asking.Len())*50*time.Millisecond, func() { s.wake(node) })
	}
	s.asking.Clear()
}

// Ask answers the holder's question.
func (s *Surveyor) Ask(ctx context.Context, q Question) (Answer, error) {
	s.mu.Lock()
	s.asking.Insert(q.Node)
	s.mu.Unlock()
	cluster, err := placement.Read(ctx, s.cached)
	if err != nil {
		return Answer{}, fmt.Errorf("survey the cluster: %w", err)
	}
	ahead, serving, othersMovePods := map[string]*corev1.Node{}, 0, false
	for i := range cluster.Nodes {
		node := &cluster.Nodes[i]
		if written := s.written[node.Name]; written != nil {
			if order, _ := resourceversion.CompareResourceVersion(written.ResourceVersion, node.ResourceVersion); order > 0 {
				*node, ahead[node.Name] = *written, written
			}
		}
		if node.Name != q.Node && placement.Serving(node) && node.Labels[v1alpha1.LabelPolicy] == q.Policy {
			serving++
		}
		othersMovePods = othersMovePods || (node.Name != q.Node && movesPods(node, cluster.Pods))
	}
	switch s.written = ahead; {
	case serving < q.Keep:
		return Answer{TooFew: true}, nil
	case q.Alone && othersMovePods:
		return Answer{NotAlone: true}, nil
	}
	return Answer{Misfits: placement.NewModel(cluster).Fit(q.Node, q.Automatic)}, nil
}

func movesPods(node *corev1.Node, pods []corev1.Pod) bool {
	state, _ := v1alpha1.ReadState(node) // an unreadable record starts nothing
	cause := v1alpha1.BlockedBy(node)
	started := state.Phase == v1alpha1.PhaseDraining || (state.Phase == v1alpha1.PhaseTerminable && (cause == "" || cause == v1alpha1.CauseConcurrency))
	return started && state.Removal.Automatic && slices.ContainsFunc(pods, func(p corev1.Pod) bool { return p.Spec.NodeName == node.Name && drain.Moves(&p) })
}
