package room

import "github.com/sundown-dev/sundown/placement"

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
	// Percent is the node's utilization, and Empty is set if it has no pod to move. The emptiest nodes go first.
	Percent int
	Empty   bool
}

// Answer gives the first reason for a no.
type Answer struct {
	// Unanswered is set until the node has been looked at.
	Unanswered bool
	TooFew     bool
	// Receives is set if the pods of emptier nodes are to move to this one.
	Receives bool
	Misfits  []placement.Misfit
	// NotAlone is set if the node can go, but another's pods move first.
	NotAlone bool
}

// Chosen reports whether the node can go, now or in its turn.
func (a Answer) Chosen() bool {
	return !a.Unanswered && !a.TooFew && !a.Receives && len(a.Misfits) == 0
}

// Yes reports whether the node can go now.
func (a Answer) Yes() bool { return a.Chosen() && !a.NotAlone }
