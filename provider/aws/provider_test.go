package aws

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sundown-dev/sundown/provider"
	"github.com/sundown-dev/sundown/provider/aws/awstest"
)

func TestANodeMayBeNamedInThreeWays(t *testing.T) {
	simulate(t, func(_ *testing.T, w world) {
		i := w.Launch()
		host, _, _ := strings.Cut(i.DNSName, ".")
		for _, name := range []string{i.DNSName, host, i.ID} {
			w.requireState(w.Check, provider.Machine{Node: name, ProviderID: "aws:////" + i.ID}, provider.Running)
		}
	})
}

func TestWhatIsNotTheNodesOwnIsRefused(t *testing.T) {
	simulate(t, func(t *testing.T, w world) {
		w.SetGroup("workers", awstest.Group{Desired: 3, Hook: true})
		leaving := w.Launch(awstest.InGroup("workers"))
		w.requireState(w.Terminate, machineOf(leaving), provider.Terminating)
		own, other := w.Launch(), w.Launch()
		for _, test := range []struct{ providerID, cause string }{
			{other.ProviderID(), "does not belong to node"},
			{leaving.ProviderID(), "does not belong to node"},
			{w.Launch(func(i *awstest.Instance) { i.State = awstest.ShuttingDown }).ProviderID(), "does not belong to node"},
			{w.Launch(func(i *awstest.Instance) { i.DNSName, i.Tag = own.DNSName, awstest.ClusterTag+"2" }).ProviderID(), "lacks the tag"},
			{"", "no providerID"},
			{"aws:///eu-west-1a/0a1b/fargate-ip-10-0-0-1.eu-west-1.compute.internal", "Fargate"},
			{"gce://project/zone/" + own.ID, "not of the form"},
			{"aws:///eu-west-1a/i-*", "not of the form"},
		} {
			machine := provider.Machine{Node: own.DNSName, ProviderID: test.providerID, Seen: true, Labels: map[string]string{"kubernetes.io/hostname": other.DNSName}}
			w.requireRefusal(w.Check, machine, test.cause)
			w.requireRefusal(w.Terminate, machine, test.cause)
			w.requireState(w.Status, machine, provider.Running)
		}
		require.Empty(t, w.Calls(awstest.Terminate))
		require.Len(t, w.Calls(awstest.TerminateMember), 1)
	})
}

func TestAMissingInstanceIsGoneOnlyIfSeenAndMissingForAWhile(t *testing.T) {
	simulate(t, func(_ *testing.T, w world) {
		i := w.Launch(func(i *awstest.Instance) { i.Unlisted = true })
		seen, unseen := machineOf(i), machineOf(i)
		unseen.Seen = false
		w.requireFailure(w.Status, seen, "no longer lists")

		time.Sleep(propagationDelay)
		w.Edit(i.ID, func(i *awstest.Instance) { i.Unlisted = false })
		w.requireState(w.Status, seen, provider.Running)
		w.Edit(i.ID, func(i *awstest.Instance) { i.Unlisted = true })
		w.requireFailure(w.Terminate, seen, "no longer lists")

		time.Sleep(propagationDelay)
		w.requireState(w.Status, seen, provider.Gone)
		w.requireState(w.Status, unseen, provider.Running)
		w.requireRefusal(w.Check, unseen, "check AWS_REGION")
	})
}

func TestAnAcceptedCallThatDidNothingIsMadeAgain(t *testing.T) {
	simulate(t, func(_ *testing.T, w world) {
		machine := machineOf(w.Launch(func(i *awstest.Instance) { i.Ignores, i.State = 1, awstest.Stopped }))
		w.requireState(w.Terminate, machine, provider.Terminating)
		w.requireState(w.Status, machine, provider.Running)
		w.requireState(w.Terminate, machine, provider.Terminating)
		w.requireState(w.Status, machine, provider.Terminating)
	})
}

func TestAnInstanceTerminatedByHandIsGoneWhateverIAMSays(t *testing.T) {
	simulate(t, func(t *testing.T, w world) {
		i := w.Launch()
		w.Before(awstest.Terminate, func() { w.Finish(i.ID) })
		w.requireState(w.Terminate, machineOf(i), provider.Gone)
		require.Len(t, w.Calls(awstest.Terminate), 1)
		require.Zero(t, w.Instance(i.ID).Terminations)
	})
}

func TestProtectionAndIAMAreRefusals(t *testing.T) {
	simulate(t, func(t *testing.T, w world) {
		w.SetGroup("workers", awstest.Group{Desired: 3})
		for group, permission := range map[string]string{"": "grant ec2:Terminate", "workers": "grant autoscaling:Terminate"} {
			protected := w.Launch(awstest.InGroup(group), func(i *awstest.Instance) { i.Protected = true })
			w.requireRefusal(w.Check, machineOf(protected), "--no-disable-api-termination")
			w.requireRefusal(w.Terminate, machineOf(protected), "--no-disable-api-termination")
			require.Zero(t, w.Instance(protected.ID).Terminations)

			w.requireRefusal(w.Terminate, machineOf(w.Launch(awstest.InGroup(group), func(i *awstest.Instance) { i.Denied = true })), permission)
		}
	})
}

func TestAGroupShrinksOnceThoughTheReplyIsLost(t *testing.T) {
	simulate(t, func(t *testing.T, w world) {
		w.SetGroup("workers", awstest.Group{Desired: 5, Hook: true, Lag: 3 * time.Second})
		machine := machineOf(w.Launch(awstest.InGroup("workers")))
		w.Inject(awstest.TerminateMember, awstest.Throttle, awstest.LoseReply)

		w.requireFailure(w.Terminate, machine, "504")
		w.requireState(w.Terminate, machine, provider.Terminating)
		require.Equal(t, 4, w.Desired("workers"))
	})
}

func TestALifecycleHookIsWaitedOutAcrossARestart(t *testing.T) {
	simulate(t, func(t *testing.T, w world) {
		w.SetGroup("workers", awstest.Group{Min: 1, Desired: 2, Hook: true})
		i := w.Launch(awstest.InGroup("workers"))
		w.requireState(w.Terminate, machineOf(i), provider.Terminating)

		time.Sleep(time.Hour)
		w.restart()
		for _, call := range []method{w.Check, w.Terminate, w.Status} {
			w.requireState(call, machineOf(i), provider.Terminating)
		}
		w.Finish(i.ID)
		w.requireState(w.Status, machineOf(i), provider.Gone)
		require.Len(t, w.Calls(awstest.TerminateMember), 1)
		require.Empty(t, w.Calls(awstest.Terminate))
	})
}

func TestAGroupAtItsMinimumCanReplaceButNotShrink(t *testing.T) {
	simulate(t, func(t *testing.T, w world) {
		w.SetGroup("workers", awstest.Group{Min: 2, Desired: 2})
		machine := machineOf(w.Launch(awstest.InGroup("workers")))
		w.requireRefusal(w.Check, machine, "minimum size of 2")
		w.requireRefusal(w.Terminate, machine, "minimum size of 2")

		machine.Replace = true
		w.requireState(w.Check, machine, provider.Running)
		w.requireState(w.Terminate, machine, provider.Terminating)
		require.Equal(t, 2, w.Desired("workers"))
	})
}

func TestAWarmInstanceIsRefusedAndARetainedOneIsNotTerminatedAgain(t *testing.T) {
	simulate(t, func(t *testing.T, w world) {
		w.SetGroup("workers", awstest.Group{Desired: 3})
		for lifecycle, cause := range map[string]string{
			"Warmed:Running": "warm pool", "Warmed:Pending:Wait": "warm pool", "Terminating:Retained": "terminates it again", "Warmed:Terminating:Retained": "terminates it again",
		} {
			machine := machineOf(w.Launch(awstest.InGroup("workers"), func(i *awstest.Instance) { i.Lifecycle = lifecycle }))
			w.requireRefusal(w.Check, machine, cause)
			w.requireRefusal(w.Terminate, machine, cause)
		}
		require.Empty(t, w.Calls(awstest.TerminateMember))
	})
}

func TestAnInstanceThatEC2HasForgottenSaysHowToRemoveItsNode(t *testing.T) {
	simulate(t, func(_ *testing.T, w world) {
		machine := machineOf(w.Launch(func(i *awstest.Instance) { i.Unlisted = true }))
		machine.Seen = false
		w.requireRefusal(w.Check, machine, "terminated over an hour ago")
		w.requireRefusal(w.Check, machine, "kubectl annotate node "+machine.Node+" sundown.dev/unmanaged=true")
	})
}

func TestADisruptedZoneHoldsUpOnlyItsOwnNodes(t *testing.T) {
	simulate(t, func(t *testing.T, w world) {
		fleet := w.fleet(20)
		w.Disrupt(fleet[0].Zone)

		failed := w.callAll(w.Terminate, fleet, 0)

		for _, i := range fleet {
			require.Equal(t, i.Zone == fleet[0].Zone, failed[i.ID] != nil, "%s: %v", i.ID, failed[i.ID])
			require.False(t, provider.IsRefusal(failed[i.ID]))
		}
	})
}
