package decide

import "github.com/sundown-dev/sundown/statemachine"

// Step runs these lists between joinPolicy, which is for every node, and giveUpIfBlocked, which is for an automatic removal.

// everyRemoval comes first for a node that is terminable or later, so that people come before progress.
var everyRemoval = []step{
	noteTakeover,
	adoptNewMachine,
	replaceWithRequest,
	cancelIfAsked,
	dropStaleRequest,
	noteHostPaths,
	stopIfTakenOver,
	noteDeadline,
}

// stepsIn lists the steps of each state.
var stepsIn = map[statemachine.State][]step{
	statemachine.InService: {dropStaleRequest, endCooldown, startIfRequested, releaseIfPolicyGone, waitIfRecordsDiscarded, forgetWorkloadsThatAreBack, markIfIdle},
	statemachine.Underutilized: {
		dropStaleRequest, endCooldown, startIfRequested, forgetWorkloadsThatAreBack, unmarkIfBusy, restartAfterCordon, trackEmptiness,
		waitUntilDue, waitUntilSafe, startScaleDown,
	},
	statemachine.Terminable: {
		skipDrainIfMachineGone,
		cancelIfIneligible,
		noteFailedReplacement,
		waitForPreflight,
		waitForChecks,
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
	confirmEmpty,
	finishDrain,
}

// beforeCommit is what an empty node still has to wait for.
var beforeCommit = []step{
	finishLongWaits,
	confirmEmpty,
	stopDaemonPods,
	commitToTerminate,
}
