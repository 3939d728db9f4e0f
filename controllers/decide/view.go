package decide

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/controllers/internal/limiter"
	"github.com/sundown-dev/sundown/controllers/room"
	"github.com/sundown-dev/sundown/drain"
	"github.com/sundown-dev/sundown/internal/placeholder"
	"github.com/sundown-dev/sundown/internal/workload"
	"github.com/sundown-dev/sundown/statemachine"
)

// View is what is known about one node.
type View struct {
	Node *corev1.Node
	// Policy is nil if none manages the node.
	Policy *v1alpha1.TerminationPolicy
	// Namespace is where Sundown is installed.
	Namespace string
	// PlaceholderImage is what placeholders run.
	PlaceholderImage string
	// Residents are the pods that this process first saw on the draining node; nil before that.
	Residents sets.Set[types.UID]
	// Attempts are this removal's evictions so far.
	Attempts drain.Attempts
	// Reports are the results of this removal's calls so far.
	Reports map[Errand]Report
	// MayMarkAt is the soonest that an idle clock may start, so that a node at the threshold is seldom rewritten.
	MayMarkAt time.Time
	// UnblockedSince is since when this process has found no blocker; zero if its last decision had one.
	UnblockedSince time.Time
	// CommittedHere is set if this process wrote the node's commit.
	CommittedHere bool
	// SealHoldsAt is when this process will have seen the seal for long enough; zero if it has not seen it.
	SealHoldsAt time.Time

	// The fields below are the answers to Needs, and are unset until Step has asked.
	Snapshot *drain.Snapshot
	// LocalDataInUse comes with the Snapshot of a terminable or draining node. It is the part of LocalData that running pods use.
	LocalDataInUse []drain.Blocker
	// HostPathsInUse comes with the Snapshot of a node that is leaving; see drain.HostPathsInUse.
	HostPathsInUse []string
	// Workloads come with the Snapshot of a node that scale-down may remove, or is removing.
	Workloads []*workload.Workload
	// Wait comes with Turn and Slot, and explains a no.
	Wait limiter.Wait
	// ServesLocalTraffic comes with the Snapshot of a terminable or draining node; see drain.ServesLocalTraffic.
	ServesLocalTraffic  bool
	Live                *drain.Snapshot
	LiveVersion         string
	Turn, Slot, MaySeal *bool
	Room                *room.Answer
	LocalData           *[]drain.Blocker
	Placeholders        *placeholder.State
	JustJoined          *string
	Health              *limiter.Health
}

// Need is something that Step has to know before it can decide.
type Need int

// The needs, each with the field of the View that answers it.
const (
	NeedNothing      Need = iota
	NeedSnapshot          // Snapshot: the node and its pods, from the cache
	NeedLivePods          // Live: the node's pods, read past every cache
	NeedLiveVersion       // LiveVersion: the Node's resourceVersion, read past every cache
	NeedTurn              // Turn: whether a slot is free for the node
	NeedSlot              // Slot: takes that slot
	NeedSeal              // MaySeal: takes a place among the sealed nodes
	NeedRoom              // Room: whether the cluster can do without the node
	NeedLocalData         // LocalData: the volumes that exist only on the node's machine
	NeedPlaceholders      // Placeholders: those that keep room for the node's pods
	NeedJustJoined        // JustJoined: the nodes that were created in this very second, for the Removal's field of that name
	NeedHealth            // Health: whether the brake is on, and whether the node is its policy's last
)

// Decision is what to do about a node.
type Decision struct {
	// Need, if set, voids the rest: add the answer to the View and call Step again.
	Need Need
	// Settings are those in force, and go with a Need.
	Settings v1alpha1.Settings
	// Question goes with NeedRoom.
	Question room.Question

	// Node is the node as it should be. If it differs from the View's, write it, with the View's resourceVersion.
	Node *corev1.Node
	// Transition is the change of phase in Node, if there is one.
	Transition *statemachine.Transition
	// Marked is set if Node starts an idle clock.
	Marked bool
	// Headline describes the Transition.
	Headline Notice
	// Blockers are those that Node shows. If Unanswered is set they are not known yet, and Node keeps those that it had.
	Blockers   []drain.Blocker
	Unanswered bool
	Notices    []Notice
	// Moves and Calls are to be made once Node is stored.
	Moves []drain.Move
	Calls []Call
	// Running are the moves of earlier decisions that have no answer yet, and are still wanted.
	Running []drain.Target
	// Placeholders are those that the node should have; nil if none.
	Placeholders *placeholder.Wanted
	// WakeAt is when the decision changes even if no event comes; zero if never.
	WakeAt time.Time
}

// Reason is the reason of a Kubernetes Event.
type Reason string

// The reasons of notices.
const (
	// ReasonCaution says that something will be lost, or is no longer waited for.
	ReasonCaution Reason = "Caution"
	// ReasonUnreadable says that a value on the node was ignored, or read on the safe side.
	ReasonUnreadable Reason = "UnreadableValue"
	// ReasonDeadline says that a deadline has begun to override budgets.
	ReasonDeadline Reason = "DeadlineEnforced"
	// ReasonReplaced says that a removal goes on for another reason.
	ReasonReplaced Reason = "ReasonChanged"
	// ReasonCordonedAgain follows a kubectl uncordon.
	ReasonCordonedAgain Reason = "CordonedAgain"
)

// Notice is something that people should know, though it blocks nothing. Step repeats it for as long as it is true.
type Notice struct {
	Reason  Reason
	Message string
}
