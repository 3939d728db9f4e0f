package scaledown

import (
	"context"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/controllers/room"
	"github.com/sundown-dev/sundown/internal/fit"
)

// The nodes that a Check has refused are woken after a change: the more of them, the later.
const (
	recheckAfter   = 200 * time.Millisecond
	recheckPerNode = 50 * time.Millisecond
)

// Planner is safe for concurrent use. It calls wake for a node whose answer has changed, or may have.
type Planner struct {
	cluster *Cluster
	wake    func(node string)

	// checking is held for a Check, and while a pass takes its model. It guards steps.
	checking sync.Mutex
	// steps are those that a Check has allowed, until the cache shows them.
	steps map[string]step

	mu         sync.Mutex
	candidates map[string]Candidate
	answers    map[string]room.Answer
	refused    sets.Set[string]
	rechecking bool
	passes     schedule
}

// step is a write that takes this version of a node to terminable, or to draining.
type step struct {
	version  string
	draining bool
}

// NewPlanner returns a Planner with no candidates.
func NewPlanner(cached client.Reader, wake func(node string)) *Planner {
	return &Planner{
		cluster: NewCluster(cached), wake: wake, steps: map[string]step{},
		candidates: map[string]Candidate{}, answers: map[string]room.Answer{}, refused: sets.New[string](),
	}
}

// Propose makes the node a candidate, until it is withdrawn, and returns what the last pass made of it.
func (p *Planner) Propose(node *corev1.Node, q room.Question) room.Answer {
	p.mu.Lock()
	defer p.mu.Unlock()
	last, known := p.candidates[node.Name]
	p.candidates[node.Name] = Candidate{Question: q, Tainted: v1alpha1.Waiting(node)}
	if !known || last.Keep != q.Keep || last.Policy != q.Policy || (last.Empty && !q.Empty) {
		p.answers[node.Name] = room.Answer{Unanswered: true}
		p.planSoon()
	}
	return p.answers[node.Name]
}

// Withdraw ends the node's candidacy, if it has one.
func (p *Planner) Withdraw(node string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if answer, known := p.answers[node]; known {
		delete(p.candidates, node)
		if delete(p.answers, node); answer.Chosen() {
			p.planSoon()
		}
	}
}

// Check answers from the cluster as it is now. After a yes, the node counts as having taken its next step,
// until a newer version of it is seen or Release is called.
func (p *Planner) Check(ctx context.Context, node *corev1.Node, q room.Question) (room.Answer, error) {
	p.checking.Lock()
	defer p.checking.Unlock()
	delete(p.steps, node.Name)
	p.cluster.nodeChanged(node.Name) // its event may not have been handled yet
	// It is listed first, or a change during the check would not wake it.
	p.setRefused(node.Name, true)
	model, err := p.model(ctx)
	if err != nil {
		return room.Answer{}, err
	}
	answer := check(model, q)
	if answer.Yes() {
		p.setRefused(node.Name, false)
		p.steps[node.Name] = step{node.ResourceVersion, v1alpha1.PhaseOf(node).Leaving()}
		return answer, nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if _, isCandidate := p.candidates[node.Name]; isCandidate {
		p.answers[node.Name] = answer
		p.planSoon()
	}
	if p.cluster.changesWithTime() {
		p.recheckLater()
	}
	return answer, nil
}

// Release is for a node that has not taken the step that a Check allowed.
func (p *Planner) Release(node string) {
	p.checking.Lock()
	delete(p.steps, node)
	p.checking.Unlock()
	p.changed()
}

func (p *Planner) setRefused(node string, refused bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.refused.Delete(node); refused {
		p.refused.Insert(node)
	}
}

// model has the steps in it. The caller holds p.checking.
func (p *Planner) model(ctx context.Context, spared ...string) (*fit.Model, error) {
	model, err := p.cluster.Model(ctx, spared...)
	if err != nil {
		return nil, err
	}
	for name, s := range p.steps {
		if node := model.Node(name); node != nil && node.ResourceVersion == s.version {
			model.Assume(name, s.draining)
		} else {
			delete(p.steps, name)
		}
	}
	return model, nil
}

// NodeChanged takes note of an event of a Node, or of its CSINode.
func (p *Planner) NodeChanged(name string) {
	p.cluster.nodeChanged(name)
	p.changed()
}

// PodChanged takes the pod before and after an event. One of them may be nil.
func (p *Planner) PodChanged(before, after *corev1.Pod) {
	p.cluster.podChanged(before, after)
	p.changed()
}

// ClaimChanged takes note of an event of a claim, or of its volume.
func (p *Planner) ClaimChanged(claim types.NamespacedName) {
	p.cluster.claimChanged(claim)
	p.changed()
}

func (p *Planner) changed() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.planLater()
	p.recheckLater()
}

// recheckLater needs p.mu held.
func (p *Planner) recheckLater() {
	if !p.rechecking && p.refused.Len() > 0 {
		p.rechecking = true
		time.AfterFunc(recheckAfter+time.Duration(p.refused.Len())*recheckPerNode, p.wakeRefused)
	}
}

func (p *Planner) wakeRefused() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for node := range p.refused {
		p.wake(node)
	}
	p.refused, p.rechecking = sets.New[string](), false
}
