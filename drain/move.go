package drain

import (
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// Move is one request to the API server that helps a pod off the node.
type Move struct {
	Pod types.NamespacedName
	UID types.UID
	// Budget is the pod's one budget, if the move would use up one of its disruptions.
	Budget *Ration
	// Stamp comes back in the Attempt.
	Stamp string
}

// Ration is a budget as it was when a Move was decided.
type Ration struct {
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
	// Accepted: the pod is on its way, and only the cache has yet to show it.
	Accepted
	// RefusedByBudget: worth repeating when the budget changes.
	RefusedByBudget
	// Refused by a webhook, by throttling or by a fault: worth repeating after a while.
	Refused
)

// Attempt is what is known of the last Move for a pod. Attempts live in the leader's memory, and
// losing them costs one more request each.
type Attempt struct {
	// InFlight is set while a request is out. The other fields then describe the one before, so
	// that a blocker does not flicker on each retry.
	InFlight bool
	Outcome  Outcome
	// Message is the API server's, after a refusal.
	Message string
	Stamp   string
	// RetryAt is when to try again if no event gives a reason to sooner.
	RetryAt time.Time
}

// Attempts are by pod.
type Attempts map[types.UID]Attempt
