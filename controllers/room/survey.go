package room

import (
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/placement"
)

// Question asks whether the cluster can do without a node.
type Question struct {
	Node string
	// Automatic removals must also leave room for the requests that are still queued.
	Automatic bool
	// Alone asks that no other automatic removal is moving pods.
	//
	// Deprecated: the controller's limiter decides this.
	Alone bool
	// Keep asks that so many nodes of Policy remain.
	Keep   int
	Policy string
}

// Answer gives the first reason for a no.
type Answer struct {
	TooFew   bool
	NotAlone bool
	Misfits  []placement.Misfit
}

// Yes reports whether the node can go.
func (a Answer) Yes() bool { return !a.TooFew && !a.NotAlone && len(a.Misfits) == 0 }

// survey is the cluster at one moment.
type survey struct {
	model *placement.Model
	// serving are the nodes that take pods, by policy.
	serving map[string]sets.Set[string]
	cluster placement.Cluster
}

func newSurvey(cluster placement.Cluster) *survey {
	s := &survey{model: placement.NewModel(cluster), serving: map[string]sets.Set[string]{}, cluster: cluster}
	for i := range cluster.Nodes {
		if node := &cluster.Nodes[i]; placement.Serving(node) {
			policy := node.Labels[v1alpha1.LabelPolicy]
			if s.serving[policy] == nil {
				s.serving[policy] = sets.New[string]()
			}
			s.serving[policy].Insert(node.Name)
		}
	}
	return s
}

func (s *survey) answer(q Question) Answer {
	others := s.serving[q.Policy].Len()
	if s.serving[q.Policy].Has(q.Node) {
		others--
	}
	switch {
	case others < q.Keep:
		return Answer{TooFew: true}
	case q.Alone && s.othersMovePods(q.Node):
		return Answer{NotAlone: true}
	}
	return Answer{Misfits: s.model.Fit(q.Node, q.Automatic)}
}
