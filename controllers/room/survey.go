package room

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/drain"
	"github.com/sundown-dev/sundown/placement"
)

// Question asks whether the cluster can do without a node.
type Question struct {
	Node string
	// Automatic removals must also leave room for the requests that are still queued.
	Automatic bool
	// Alone asks that no other automatic removal is moving pods.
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
	// moving are the nodes whose automatic removal still has pods to move.
	moving sets.Set[string]
}

func newSurvey(cluster placement.Cluster) *survey {
	s := &survey{model: placement.NewModel(cluster), serving: map[string]sets.Set[string]{}, moving: sets.New[string]()}
	automatic := sets.New[string]()
	for i := range cluster.Nodes {
		node := &cluster.Nodes[i]
		if policy := node.Labels[v1alpha1.LabelPolicy]; placement.Serving(node) {
			if s.serving[policy] == nil {
				s.serving[policy] = sets.New[string]()
			}
			s.serving[policy].Insert(node.Name)
		} else if movesUnasked(node) {
			automatic.Insert(node.Name)
		}
	}
	for i := range cluster.Pods {
		if pod := &cluster.Pods[i]; automatic.Has(pod.Spec.NodeName) && !drain.Finished(pod) && !drain.Stays(pod) {
			s.moving.Insert(pod.Spec.NodeName)
		}
	}
	return s
}

// movesUnasked leaves out a node that has failed its preflight, which delays no other and is asked
// about again before it starts.
func movesUnasked(node *corev1.Node) bool {
	state, err := v1alpha1.ReadState(node)
	cause := v1alpha1.BlockedBy(node)
	starting := state.Phase == v1alpha1.PhaseTerminable && (cause == "" || cause == v1alpha1.CauseConcurrency)
	return err == nil && (starting || state.Phase == v1alpha1.PhaseDraining) && state.Removal.Automatic
}

func (s *survey) answer(q Question) Answer {
	others := func(nodes sets.Set[string]) int {
		if nodes.Has(q.Node) {
			return nodes.Len() - 1
		}
		return nodes.Len()
	}
	switch {
	case others(s.serving[q.Policy]) < q.Keep:
		return Answer{TooFew: true}
	case q.Alone && others(s.moving) > 0:
		return Answer{NotAlone: true}
	}
	return Answer{Misfits: s.model.Fit(q.Node, q.Automatic)}
}
