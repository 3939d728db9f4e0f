package drain

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/internal/text"
)

// maxMessage keeps one verbose webhook or provider from crowding out the other blockers.
const maxMessage = 700

// Blocker is one reason why a node waits.
type Blocker struct {
	Cause v1alpha1.Cause `json:"cause"`
	// Message names the object, the cause and the way out, in one line of printable text. It holds
	// nothing that changes by itself, such as the time left, for every change is a write to the Node.
	Message string `json:"message"`
}

// Block returns a Blocker with the given message.
func Block(cause v1alpha1.Cause, message string) Blocker {
	return Blocker{Cause: cause, Message: text.Clip(text.Line(message), maxMessage)}
}

// String returns the blocker as it stands in a node's detail.
func (b Blocker) String() string { return b.Message }

// SortBlockers puts the most pressing cause first, and drops repeats.
func SortBlockers(blockers []Blocker) []Blocker {
	order := v1alpha1.Causes()
	slices.SortFunc(blockers, func(a, b Blocker) int {
		return cmp.Or(slices.Index(order, a.Cause)-slices.Index(order, b.Cause), cmp.Compare(a.Message, b.Message))
	})
	return slices.Compact(blockers)
}

func (p *Pod) block(cause v1alpha1.Cause, why string) Blocker {
	return Block(cause, fmt.Sprintf("pod %s: %s", p, why))
}
