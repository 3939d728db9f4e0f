package v1alpha1

import (
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// DeadlineFor returns the deadline that applies to a requested removal of the node, as it was typed,
// or "" if none does. An annotation that cannot be read gives way to the policy, and is returned as the problem.
func DeadlineFor(node *corev1.Node, spec DrainSpec) (value string, problem error) {
	if typed, ok := node.Annotations[AnnotationDeadline]; ok {
		if _, problem = ParseDeadline(typed); problem == nil {
			return typed, nil
		}
		problem = fmt.Errorf("annotation %s is ignored: %w", AnnotationDeadline, problem)
	}
	if after, ok := spec.Deadline.Get(); ok {
		value = after.String()
	}
	return value, problem
}

// Due returns when the drain has to be over; zero if it has no deadline or has not started.
func (r *Removal) Due() time.Time {
	deadline, err := ParseDeadline(r.Deadline.Value)
	switch {
	case err != nil || r.DrainStarted.IsZero():
		return time.Time{}
	case r.Deadline.Seen.After(r.DrainStarted):
		return deadline.From(r.Deadline.Seen)
	}
	return deadline.From(r.DrainStarted)
}
