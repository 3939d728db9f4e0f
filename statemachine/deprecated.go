package statemachine

import "github.com/sundown-dev/sundown/api/v1alpha1"

// Next returns the first change of phase in the table that the facts allow, or nil if there is none.
//
// Deprecated: use Fire, which covers the commit too.
func Next(from v1alpha1.Phase, facts Facts) (*Transition, error) {
	for _, rule := range rules {
		if t, err := Fire(from, rule.Event, facts); err != nil || (t != nil && t.From != t.To) {
			return t, err
		}
	}
	return nil, nil
}
