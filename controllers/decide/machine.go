package decide

import (
	"fmt"
	"time"

	"k8s.io/utils/ptr"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/provider"
	"github.com/sundown-dev/sundown/statemachine"
)

const (
	// providerBackoff is the longest wait between two calls to a provider.
	providerBackoff = 20 * time.Second
	// Providers may gather calls into batches, so they get longer than webhooks before they are called slow.
	checkIsSlow, callIsSlow = 5 * time.Second, 15 * time.Second
	// pollMachineEvery is how often to ask after the machine of a leaving node that is not Ready.
	pollMachineEvery = 10 * time.Second
)

// intendedCommit is what the commit would say if it were made now.
func (in input) intendedCommit() v1alpha1.Commit {
	settings := in.settings()
	shrinks := in.reason().Shrinks || (!in.reason().Automatic && settings.AfterDelete == v1alpha1.AfterDeleteShrink)
	return v1alpha1.Commit{Provider: settings.Provider.OrNone(), ProviderID: in.Node.Spec.ProviderID, Replace: !shrinks}
}

// machineCall is a call about the machine that the commit names. The results of different attempts are kept apart.
func (in input) machineCall(kind Errand, commit v1alpha1.Commit, attempt time.Time) Call {
	node, identity := in.Node, in.state.Removal.Machine
	return Call{
		Errand: kind, Provider: commit.Provider,
		Stamp: fmt.Sprint(commit.Provider, commit.ProviderID, commit.Replace, identity, attempt.UnixMilli()),
		Machine: provider.Machine{
			Node: node.Name, UID: node.UID, Labels: node.Labels, Annotations: node.Annotations, ProviderID: commit.ProviderID, Replace: commit.Replace,
			SystemUUID: identity.SystemUUID, MachineID: identity.MachineID,
			// No commit is made for a machine that has not been found.
			Seen: in.commit != nil || in.state.Removal.MachineSeen == machineName(commit),
		},
	}
}

func machineName(commit v1alpha1.Commit) string {
	return string(commit.Provider) + " " + commit.ProviderID
}

// providerChecks asks whether the provider knows the machine and may remove it.
func (in input) providerChecks() []check {
	commit := in.intendedCommit()
	if !in.terminatesMachine() {
		return nil
	}
	return []check{{
		Call: in.machineCall(CheckMachine, commit, in.state.Removal.Refused.RetryAt), maxBackoff: providerBackoff, slowAfter: checkIsSlow,
		cause:   v1alpha1.CauseProvider,
		refused: fmt.Sprintf("provider %s cannot terminate the machine, and is being asked again; fix that, or cancel the removal: ", commit.Provider),
		slow:    fmt.Sprintf("provider %s is slow to say whether it can terminate the machine; check that it is reachable", commit.Provider),
		passed:  edit(func(d *draft) { d.state.Removal.MachineSeen = machineName(commit) }),
	}}
}

// noteEndedByOthers keeps another tool's rollout from waiting for a slot, or being owed a replacement that it has made already.
func noteEndedByOthers(in input) outcome {
	checks := in.providerChecks()
	if len(checks) == 0 || in.result(checks[0].Call).State == provider.Running || !in.Node.Spec.Unschedulable || in.plan(in.Snapshot).Left() > 0 {
		return outcome{}
	}
	return edit(func(d *draft) { d.state.Removal.EndedByOthers = true })
}

// pollMachine asks after the machine of a node that is not Ready, and returns ifGone if it has gone. Its pods
// and its data have then gone too, so no budget, queue or hold has anything left to protect.
func pollMachine(in input, ifGone outcome) outcome {
	commit := ptr.Deref(in.commit, in.intendedCommit())
	if v1alpha1.NodeReady(in.Node) || !in.reason().Terminates || !commit.Provider.Terminates() {
		return outcome{}
	}
	call := in.machineCall(ReadMachine, commit, time.Time{})
	switch result := in.result(call); {
	case result.State == provider.Gone:
		return ifGone
	case !in.reached(result.Answered.Add(pollMachineEvery)):
		return in.wakeAt(result.Answered.Add(pollMachineEvery))
	}
	return in.call(call)
}

// skipDrainIfMachineGone records a commit too: there is nothing left to terminate, but it is as much too late to cancel.
func skipDrainIfMachineGone(in input) outcome {
	return pollMachine(in, propose(statemachine.Vanish, statemachine.Facts{MachineGone: true},
		recordCommit, emit("Terminated", "the machine has gone already; deleting the Node")))
}

func commitIfMachineGone(in input) outcome {
	return pollMachine(in, propose(statemachine.Commit, statemachine.Facts{MachineGone: true}, recordCommit, machineTerminated))
}
