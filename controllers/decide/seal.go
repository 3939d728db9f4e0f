package decide

import (
	"fmt"
	"time"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/drain"
	"github.com/sundown-dev/sundown/statemachine"
)

// recheckLiveAfter is for a pod that only the live read has seen. It can come and go between two events, if the watch has to list afresh.
const recheckLiveAfter = 10 * time.Second

func keepSealed(input) outcome { return edit(func(d *draft) { v1alpha1.SetSealed(d.next, true) }) }

func unseal(d *draft) { v1alpha1.SetSealed(d.next, false) }

// unsealIfBlocked is for a wait that can be long. The seal would keep daemon pods off the node for as long.
func unsealIfBlocked(o outcome) outcome {
	if len(o.blockers) == 0 {
		return o
	}
	return all(o, edit(unseal))
}

func (in input) sealHolds() bool {
	return v1alpha1.Sealed(in.Node) && !in.SealHoldsAt.IsZero() && in.reached(in.SealHoldsAt)
}

// seal puts the seal on, and waits until it holds.
func seal(in input) outcome {
	if in.sealHolds() {
		return keepSealed(in)
	}
	return all(keepSealed(in), wait(), in.wakeAt(in.SealHoldsAt))
}

// emptiness is what is known of the node's pods past every cache.
func (in input) emptiness() statemachine.Facts {
	facts := statemachine.Facts{Sealed: in.sealHolds(), TerminateDue: in.commit != nil}
	if in.Live != nil {
		live := *in.Live
		live.Settings = drain.Settings{DrainSpec: in.settings().Drain, Namespace: in.Namespace}
		if facts.Live = statemachine.FoundNothing; in.plan(&live).Left() > 0 {
			facts.Live = statemachine.FoundPods
		}
	}
	return facts
}

// confirmEmpty seals the node and, once the seal holds, looks past the cache for pods. Only here does a node wait
// while too many are sealed: one with pods to keep away never does, since they may have a deadline.
func confirmEmpty(in input) outcome {
	switch mayWait := !v1alpha1.Sealed(in.Node) && !in.urgent(); {
	case mayWait && in.MaySeal == nil:
		return need(NeedSeal)
	case mayWait && !*in.MaySeal:
		blocker := drain.Block(v1alpha1.CauseConcurrency, fmt.Sprintf(
			"as many nodes are sealed as --max-sealed allows; wait, raise that, or skip the queue: kubectl annotate node %s %s=true", in.Node.Name, v1alpha1.AnnotationUrgent))
		blocker.Object = "the sealed nodes" // so that it gets an Event of its own after a wait for a slot
		return blockedBy(blocker)
	case !in.sealHolds():
		return seal(in)
	case in.Live == nil:
		return need(NeedLivePods)
	}
	if facts := in.emptiness(); facts.Live == statemachine.FoundPods {
		return all(seal(in), wait(), in.wakeAt(in.now.Add(recheckLiveAfter)),
			propose(statemachine.Reopen, facts, emit("Draining", "a pod has come since the node was drained")))
	}
	return seal(in)
}
