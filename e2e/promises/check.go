package promises

import (
	"fmt"
	"slices"
)

// Promise is one of Sundown's promises. They are in the order of the manual.
type Promise string

// The promises.
const (
	Grace        Promise = "no pod loses its grace or overrides its budget without a deadline"
	Order        Promise = "a machine goes only once its node is empty, and a Node only once its machine has gone"
	Cancel       Promise = "a cancel spares the machine, and undoes our changes and no others"
	Continuity   Promise = "any replica carries on from what is on the Node"
	Reasons      Promise = "a node that waits says why"
	NoPolling    Promise = "nothing polls the API server"
	Rescheduling Promise = "a scale-down gives up a machine only after the workloads that it displaced run elsewhere"
	Rolling      Promise = "a roll that waits for replacements is never more than maxConcurrent nodes short"
	Authority    Promise = "only someone who may delete a Node, or a policy, can terminate a machine"
)

// Violation is one broken promise, with the evidence.
type Violation struct {
	Promise Promise
	// Object is a node's name, or a pod's namespace/name.
	Object   string
	Evidence string
}

func violationOf(promise Promise, object, format string, args ...any) Violation {
	return Violation{Promise: promise, Object: object, Evidence: fmt.Sprintf(format, args...)}
}

func (v Violation) Error() string {
	return fmt.Sprintf("%s: %s (broken promise: %s)", v.Object, v.Evidence, v.Promise)
}

// Check returns every violation that the record proves. It fails if the record is unreadable.
func Check(record Record) ([]Violation, error) {
	found, err := checkPodRequests(record)
	if err != nil {
		return nil, err
	}
	found = append(found, checkRolls(record)...)
	running := runningAt(record.Requests)
	for _, node := range record.Nodes {
		s, err := newNodeChecker(record, node)
		if err != nil {
			return nil, fmt.Errorf("node %s: %w", node.Name, err)
		}
		displaced := s.displacements(record)
		for _, w := range s.writes {
			s.checkCommit(w)
			s.checkRescheduled(w, displaced)
			s.checkEnd(w)
			s.checkLift(w)
			s.checkUndo(w)
			s.checkContinuity(w)
			s.checkReasons(w)
		}
		s.checkOneStaysReady(displaced)
		s.checkTerminates()
		s.checkEmptyAtTerminates()
		s.checkAuthority(record.Others)
		s.checkSilence(running)
		s.checkDeletes()
		s.checkReads()
		found = append(found, s.found...)
	}
	return slices.Compact(found), nil
}
