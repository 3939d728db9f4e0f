package drain

import (
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// Action is a way to move a pod off its node.
type Action string

// The actions.
const (
	// ActionEvict asks for an eviction, which budgets and webhooks may refuse.
	ActionEvict Action = "evict"
	// ActionDelete deletes the pod with a grace that ends at the deadline.
	ActionDelete Action = "delete"
	// ActionRoll starts a rollout of the pod's Deployment.
	ActionRoll Action = "roll"
)

// Target identifies the attempts at one action for one pod.
type Target struct {
	Action Action
	UID    types.UID
}

// Move is one request to the API server that moves a pod off the node.
type Move struct {
	Target
	Pod types.NamespacedName
	// GraceSeconds is at least 1 with ActionDelete, since 0 would be a forced deletion. With ActionEvict,
	// 0 leaves the pod its own grace.
	GraceSeconds int64
	// Deadline is set if the deadline caused the move, or shortened its grace.
	Deadline time.Time
	// Roll goes with ActionRoll.
	Roll Roll
	// Placeholder, if set, keeps room for the pod's replacement, and is to be deleted just before the move takes effect.
	Placeholder types.NamespacedName
	// Contested is set if the pod matches several budgets, which the API server reports as an internal error.
	Contested bool
	// Budget is the pod's one budget, if the move would use up one of its disruptions.
	Budget *Ration
	// Stamp is a key for the state that the move was decided on. It is copied to the Attempt, to detect changes.
	Stamp string
}

// Ration is a budget as it was when a Move was decided.
type Ration struct {
	Name            string
	UID             types.UID
	ResourceVersion string
	Allowed         int32
	// Strict is set on a retry, which must not be sent once Allowed others have been, from any node.
	// A first attempt always goes out: some operators move a pod only when they see one.
	Strict bool
}

// Outcome is how an Attempt ended.
type Outcome int

// The outcomes.
const (
	// Unknown: no answer yet, or one that says nothing lasting, such as a conflict.
	Unknown Outcome = iota
	// Accepted: the pod is terminating, though the cache may not show that yet.
	Accepted
	// RefusedByBudget: worth repeating when the budget changes.
	RefusedByBudget
	// Refused by a webhook, by throttling or by a fault: worth repeating after a while.
	Refused
)

// Attempt is what is known of the last Move for a pod. Attempts live in the leader's memory, and
// losing them costs one more request each.
type Attempt struct {
	// Since is when the first request was queued.
	Since time.Time
	// Queued and Sent are the latest request's. Sent is zero while it is still queued.
	Queued, Sent time.Time
	// Deadline is the latest Move's.
	Deadline time.Time
	// InFlight is set while a request is queued or unanswered. The fields below then describe the one before, so
	// that a blocker does not flicker on each retry.
	InFlight bool
	Outcome  Outcome
	// Message is the API server's, unless it accepted the request.
	Message string
	// NamespaceTerminating is set if that is why the Outcome is Unknown.
	NamespaceTerminating bool
	Stamp                string
	// Generation is the Deployment's, after an accepted ActionRoll.
	Generation int64
	// RetryAt is when to try again if no event gives a reason to sooner.
	RetryAt time.Time
}

// Attempts are all those of one drain.
type Attempts map[Target]Attempt

// pending reports whether the move is still to be made: it is neither in flight nor accepted.
func (a Attempt) pending() bool { return !a.InFlight && a.Outcome != Accepted }
