package decide

import (
	"cmp"
	"fmt"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/drain"
	"github.com/sundown-dev/sundown/statemachine"
)

// finishLongWaits has the waits that can be long.
func finishLongWaits(in input) outcome {
	removal := in.state.Removal
	o := all(
		blockedBy(drain.HoldBlockers(in.Node, v1alpha1.PreTerminate)...),
		waitForLocalData(in),
		waitUntilInRoll(in),
		waitForLoadBalancers(in),
		waitForBrakeBeforeRepair(in),
		in.blockedUntil(removal.Refused.RetryAt, v1alpha1.CauseProvider, fmt.Sprintf(
			"the provider refused, and is asked again at %s; fix that, or cancel the removal: %s", drain.Clock(removal.Refused.RetryAt), removal.Refused.Message)),
	)
	switch {
	case o.status != done:
	case removal.Unchecked:
		o = all(o, runChecks(in, in.preflightChecks()...))
	default:
		// The policy may have changed since the preflight, and a commit has to name a machine that was found.
		o = all(o, runChecks(in, in.providerChecks()...))
	}
	if o.status == done {
		return all(o, edit(func(d *draft) { d.state.Removal.Unchecked = false }))
	}
	return unsealIfBlocked(o)
}

func waitForLoadBalancers(in input) outcome {
	leftBy := in.state.Removal.LeftLoadBalancers.Add(in.settings().Drain.LoadBalancerDelay.Or(0))
	return in.blockedUntil(leftBy, v1alpha1.CauseLoadBalancer,
		"load balancers have until "+drain.Clock(leftBy)+" to stop using the node; wait, or lower drain.loadBalancerDelay")
}

// waitForLocalData waits while terminating the machine would destroy a volume.
func waitForLocalData(in input) outcome {
	switch {
	case !in.settings().Provider.Terminates():
		return outcome{}
	case in.LocalData == nil:
		return need(NeedLocalData)
	}
	return all(blockedBy(*in.LocalData...), noteLocalData(in, *in.LocalData))
}

// noteLocalData records the blockers' volumes, so that stopping their pods does not end the wait.
func noteLocalData(in input, blockers []drain.Blocker) outcome {
	return all(in.unreadableSwitch(v1alpha1.AnnotationDiscardLocalData, "is ignored"), edit(func(d *draft) {
		if removal := d.state.Removal; removal != nil {
			removal.LocalVolumes = drain.WithVolumesOf(removal.LocalVolumes, blockers)
		}
	}))
}

// noteHostPaths records volumes that nothing will tie to the node once their pods have gone.
func noteHostPaths(in input) outcome {
	if in.Snapshot == nil && in.commit == nil {
		return need(NeedSnapshot)
	}
	return edit(func(d *draft) {
		d.state.Removal.LocalVolumes = drain.WithVolumes(d.state.Removal.LocalVolumes, in.HostPathsInUse)
	})
}

// stopDaemonPods stops those that are to be stopped last, behind the seal.
func stopDaemonPods(in input) (o outcome) {
	if in.Snapshot == nil {
		return need(NeedSnapshot)
	}
	// The cache may not have a pod that came back just before the seal.
	snapshot := *in.Snapshot
	snapshot.Pods = in.Live.Pods
	plan := in.plan(&snapshot)
	daemons := plan.Daemons(in.SealHoldsAt)
	if len(daemons.Pods) > 0 && in.state.Removal.Refusals > 0 {
		// Each refusal lifts the seal, so the pods would be stopped and put back for as long as the provider refuses.
		for i := range daemons.Pods {
			o = all(o, notify(ReasonCaution, fmt.Sprintf("pod %s: it came back after the provider refused, and is not stopped again", &daemons.Pods[i])))
		}
		return o
	}
	// The other daemon pods wait for these pods' volumes to detach, since the CSI node plugin is among them.
	if o = waitForDetach(in, plan.Attachments); daemons.WaitsForVolumeUser() {
		o = edit(resetVolumeClock)
	}
	if o = all(notify(ReasonCaution, daemons.Warnings...), o, in.wakeAt(plan.ProtectionEnds())); o.status != done || daemons.Left() == 0 {
		return o
	}
	return all(o, movePods(in, daemons))
}

// commitToTerminate only stores the commit. The provider is called by a later Decision, which has read it back.
func commitToTerminate(in input) outcome {
	return propose(statemachine.Commit, in.emptiness(), recordCommit)
}

func recordCommit(in input) outcome {
	commit := in.intendedCommit()
	commit.At = in.timestamp()
	return edit(func(d *draft) { d.commit = cmp.Or(d.commit, &commit) })
}
