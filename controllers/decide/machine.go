package decide

import (
	"fmt"
	"time"

	"k8s.io/utils/ptr"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/provider"
)

const (
	// providerBackoff is the longest wait between two calls to a provider.
	providerBackoff = 20 * time.Second
	// Providers may gather calls into batches, so they get longer than webhooks before they are called slow.
	checkIsSlow, callIsSlow = 5 * time.Second, 15 * time.Second
	// lookForGoneEvery is how often to ask after the machine of a leaving node that is not Ready.
	lookForGoneEvery = 10 * time.Second
)

// intended is what the commit would say if it were made now.
func (s *step) intended() v1alpha1.Commit {
	settings := s.settings()
	return v1alpha1.Commit{
		Provider:   settings.Provider.OrNone(),
		ProviderID: s.view.Node.Spec.ProviderID,
		Replace:    settings.AfterDelete != v1alpha1.AfterDeleteShrink && !s.state.Removal.Automatic,
	}
}

// ask describes a call about the machine that the commit names. Answers are kept apart by the occasion.
func (s *step) ask(errand Errand, commit v1alpha1.Commit, occasion time.Time) Call {
	node, identity := s.view.Node, s.state.Removal.Machine
	return Call{
		Errand: errand, Provider: commit.Provider,
		Stamp: fmt.Sprint(commit.Provider, commit.ProviderID, commit.Replace, identity, occasion.UnixMilli()),
		Machine: provider.Machine{
			Node: node.Name, UID: node.UID, Labels: node.Labels, ProviderID: commit.ProviderID, Replace: commit.Replace,
			SystemUUID: identity.SystemUUID, MachineID: identity.MachineID,
			// No commit is made for a machine that has not been found.
			Seen: s.commit != nil || s.state.Removal.MachineSeen == machineOf(commit),
		},
	}
}

func machineOf(commit v1alpha1.Commit) string {
	return string(commit.Provider) + " " + commit.ProviderID
}

// providerChecks asks whether the provider knows the machine and may remove it.
func (s *step) providerChecks() []check {
	commit := s.intended()
	if !commit.Provider.Terminates() {
		return nil
	}
	c := check{
		Call: s.ask(CheckMachine, commit, s.state.Removal.Refused.RetryAt), backoffLimit: providerBackoff, slowAfter: checkIsSlow,
		cause:   v1alpha1.CauseProvider,
		refused: fmt.Sprintf("provider %s cannot terminate the machine, and is being asked again; mend that, or cancel the removal: ", commit.Provider),
		slow:    fmt.Sprintf("provider %s is slow to say whether it can terminate the machine; check that it is reachable", commit.Provider),
	}
	if s.report(c.Call).succeeded() {
		s.state.Removal.MachineSeen = machineOf(commit)
	}
	return []check{c}
}

// lookForGone asks after the machine of a node that is not Ready. If it has gone its pods have too,
// and no budget or queue has anything left to protect.
func (s *step) lookForGone() {
	commit := ptr.Deref(s.commit, s.intended())
	if s.facts.NodeReady || !commit.Provider.Terminates() {
		return
	}
	call := s.ask(ReadMachine, commit, time.Time{})
	report := s.report(call)
	if s.facts.MachineGone = report.State == provider.Gone; !s.facts.MachineGone && s.reached(report.Answered.Add(lookForGoneEvery)) {
		s.call(call)
	}
}
