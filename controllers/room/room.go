package room

import (
	"context"
	"fmt"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sundown-dev/sundown/placement"
)

// Changes are gathered for longer the more nodes wait on them, so that a busy cluster with many such
// nodes costs a bounded share of a core.
const (
	gatherAtLeast = 200 * time.Millisecond
	gatherPerNode = 50 * time.Millisecond
)

// Surveyor is safe for concurrent use.
type Surveyor struct {
	cached client.Reader
	wake   func(node string)

	held sync.Mutex
	// written are the holders' nodes, until the cache has caught up with them.
	written map[string]*corev1.Node

	mu sync.Mutex
	// last is the cached survey. Its "no" stays valid until the cluster changes; any change wakes the nodes and clears it.
	last   *survey
	asking sets.Set[string]
	armed  bool
}

// New returns a Surveyor. It calls wake for each node that has asked, when its answer may have changed.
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

// Ask answers the holder's question. A yes always comes from a new survey.
func (s *Surveyor) Ask(ctx context.Context, q Question) (Answer, error) {
	s.mu.Lock()
	s.asking.Insert(q.Node)
	last := s.last
	s.mu.Unlock()
	if last != nil {
		if answer := last.answer(q); !answer.Yes() {
			return answer, nil
		}
	}

	fresh, err := s.survey(ctx)
	if err != nil {
		return Answer{}, err
	}
	s.mu.Lock()
	// If a wake came meanwhile, this survey may have missed the change behind it.
	if s.asking.Has(q.Node) {
		s.last = fresh
	}
	s.mu.Unlock()
	return fresh.answer(q), nil
}

// Changed takes note that a node, a pod or a volume has changed.
func (s *Surveyor) Changed() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.armed && s.asking.Len() > 0 {
		s.armed = true
		time.AfterFunc(gatherAtLeast+time.Duration(s.asking.Len())*gatherPerNode, s.wakeAll)
	}
}

func (s *Surveyor) wakeAll() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for node := range s.asking {
		s.wake(node)
	}
	s.last, s.asking, s.armed = nil, sets.New[string](), false
}

func (s *Surveyor) survey(ctx context.Context) (*survey, error) {
	cluster, err := placement.Read(ctx, s.cached)
	if err != nil {
		return nil, fmt.Errorf("survey the cluster: %w", err)
	}
	ahead := map[string]*corev1.Node{}
	for i := range cluster.Nodes {
		node := &cluster.Nodes[i]
		if written := s.written[node.Name]; written != nil {
			if order, _ := resourceversion.CompareResourceVersion(written.ResourceVersion, node.ResourceVersion); order > 0 {
				*node, ahead[node.Name] = *written, written
			}
		}
	}
	s.written = ahead
	return newSurvey(cluster), nil
}
