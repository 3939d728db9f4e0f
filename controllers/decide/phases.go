package decide

import "github.com/sundown-dev/sundown/statemachine"

// Step runs joinPolicy, these lists, and then giveUpIfBlocked for an automatic removal.

// everyNode comes first for a node whose records can be read.
var everyNode = []step{noteJoining, keepTriggerClocks}

// everyRemoval comes next for a node that is terminable or later, so that people come before progress.
var everyRemoval = []step{
	replaceWithRequest,
	noteTakeover,
	adoptNewMachine,
	cancelIfAsked,
	dropStaleRequest,
	noteHostPaths,
	stopIfTakenOver,
	replaceWithMaintenance,
	replaceWithTrigger,
	followTriggerEdits,
	noteUrgency,
	noteDeadline,
}

// stepsIn lists the steps of each state.
var stepsIn = map[statemachine.State][]step{
	statemachine.InService: {
		dropStaleRequest, endCooldown, startIfRequested, releaseIfPolicyGone, startMaintenance, waitIfRecordsDiscarded, startIfTriggered,
		forgetWorkloadsThatAreBack, markIfIdle,
	},
	statemachine.Underutilized: {
		dropStaleRequest, endCooldown, startIfRequested, startMaintenance, startIfTriggered, forgetWorkloadsThatAreBack,
		unmarkIfBusy, restartAfterCordon, trackEmptiness, waitUntilDue, waitUntilSafe, startScaleDown,
	},
	statemachine.Terminable: {
		skipDrainIfMachineGone,
		cancelIfIneligible,
		waitForTrigger,
		noteFailedReplacement,
		waitForPreflight,
		waitForChecks,
		noteEndedByOthers,
		waitForSlot,
		checkRoom,
		repeatOldChecks,
		startDrain,
	},
	statemachine.Draining:          draining,
	statemachine.DrainingCommitted: draining,
	statemachine.Drained:           append([]step{cancelIfIneligible, keepCordoned, commitIfMachineGone, keepWatchingWorkloads}, beforeCommit...),
	statemachine.Committed:         {keepCordoned, keepSealed, followProviderAnswer, callProvider},
	statemachine.Refused:           {keepCordoned, keepSealed, liftCommitIfMachineRuns},
	statemachine.Terminated:        {waitForPodsAndVolumesRelease, removeFinalizer, deleteNode},
}

var draining = []step{
	skipDrainIfMachineGone,
	cancelIfIneligible,
	keepCordoned,
	moveWorkloads,
	evictPods,
	waitForVolumes,
	waitForLoadBalancersIfKept,
	confirmEmpty,
	finishDrain,
}

// beforeCommit is what an empty node still has to wait for.
var beforeCommit = []step{
	stayDrained,
	finishLongWaits,
	confirmEmpty,
	stopDaemonPods,
	commitToTerminate,
}
