package scaledown

import (
	"cmp"
	"slices"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/controllers/room"
	"github.com/sundown-dev/sundown/internal/fit"
	"github.com/sundown-dev/sundown/placement"
)

// Candidate is a node that is due, and that nothing of its own keeps.
type Candidate struct {
	room.Question
	// Tainted is set if an earlier choice is keeping pods away from it.
	Tainted bool
}

// Sort puts the candidates in the order in which they would go: the emptiest first.
func Sort(candidates []Candidate) (names []string) {
	rank := func(c Candidate) int {
		if c.Empty {
			return -1
		}
		return c.Percent
	}
	untainted := func(c Candidate) int { return slices.Index([]bool{c.Tainted, true}, true) }
	slices.SortFunc(candidates, func(a, b Candidate) int {
		return cmp.Or(rank(a)-rank(b), untainted(a)-untainted(b), cmp.Compare(a.Node, b.Node))
	})
	for _, c := range candidates {
		names = append(names, c.Node)
	}
	return names
}

// Choose answers each of the sorted candidates, from a model that spares them. Those that go are taken out of the model, and
// their pods are given places on nodes that stay, so that each pod has to move once. The empty ones may all start, and
// of the others the first in each policy; the rest are NotAlone.
func Choose(model *fit.Model, candidates []Candidate) map[string]room.Answer {
	// While pods move, one can count twice for a moment. That must not lift a taint just when it is needed.
	moving := false
	for node := range model.Nodes() {
		moving = moving || (v1alpha1.PhaseOf(node) == v1alpha1.PhaseDraining && v1alpha1.ReasonOf(node) == v1alpha1.ReasonUnderutilized)
	}
	answers, hasFirst := make(map[string]room.Answer, len(candidates)), map[string]bool{}
	for _, c := range candidates {
		var answer room.Answer
		switch {
		case model.ServingBeside(c.Node, c.Policy) < c.Keep:
			answer.TooFew = true
		case model.Receives(c.Node):
			answer.Receives = true
		default:
			answer.Misfits = misfits(model.Remove(c.Node))
		}
		if moving && c.Tainted && !c.Empty && !answer.TooFew {
			answer = room.Answer{}
		}
		if answer.Yes() && !c.Empty {
			answer.NotAlone, hasFirst[c.Policy] = hasFirst[c.Policy], true
		}
		answers[c.Node] = answer
	}
	return answers
}

// check answers one node's question, with no regard for the other candidates.
func check(model *fit.Model, q room.Question) room.Answer {
	if model.ServingBeside(q.Node, q.Policy) < q.Keep {
		return room.Answer{TooFew: true}
	}
	return room.Answer{Misfits: misfits(model.Fit(q.Node, q.Automatic))}
}

func misfits(found []fit.Misfit) (converted []placement.Misfit) {
	for _, misfit := range found {
		converted = append(converted, placement.Misfit(misfit))
	}
	return converted
}
