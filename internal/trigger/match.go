package trigger

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/sundown-dev/sundown/api/v1alpha1"
)

// Index returns the trigger's place in the policy's list, or -1. The policy may be nil.
func Index(policy *v1alpha1.TerminationPolicy, name string) int {
	if policy == nil {
		return -1
	}
	return slices.IndexFunc(policy.Spec.Triggers, func(t v1alpha1.Trigger) bool { return t.Name == name })
}

// Named returns the policy's trigger of that name, or nil.
func Named(policy *v1alpha1.TerminationPolicy, name string) *v1alpha1.Trigger {
	if i := Index(policy, name); i >= 0 {
		return &policy.Spec.Triggers[i]
	}
	return nil
}

// Problem finds the mistakes that a schema cannot.
func Problem(t *v1alpha1.Trigger) error {
	_, badSelector := t.LabelSelector()
	_, badWindow := t.Schedule()
	if err := errors.Join(badSelector, badWindow); err != nil {
		return fmt.Errorf("trigger %s: %w", t.Name, err)
	}
	return nil
}

// MatchesFrom reports whether every matcher but olderThan holds, and returns when that one does too; zero if it is not set.
// A matcher that cannot be read matches nothing, and neither does a trigger that has none.
func MatchesFrom(t *v1alpha1.Trigger, node *corev1.Node) (from time.Time, matches bool) {
	if (t.Condition != nil && ConditionOf(t, node) == nil) ||
		(t.Taint != "" && !slices.ContainsFunc(node.Spec.Taints, func(taint corev1.Taint) bool { return taint.Key == t.Taint })) {
		return from, false
	}
	if selector, err := t.LabelSelector(); err != nil || !selector.Matches(labels.Set(node.Labels)) {
		return from, false
	}
	if t.OlderThan == "" {
		return from, !byAgeAlone(t)
	}
	age, readable := t.OlderThan.Get()
	return node.CreationTimestamp.Add(age), readable
}

// Matches reports whether every matcher holds now.
func Matches(now time.Time, t *v1alpha1.Trigger, node *corev1.Node) bool {
	from, matches := MatchesFrom(t, node)
	return matches && !now.Before(from)
}

// ConditionOf returns the node's condition that the trigger matches, or nil.
func ConditionOf(t *v1alpha1.Trigger, node *corev1.Node) *corev1.NodeCondition {
	for i := range node.Status.Conditions {
		if c := &node.Status.Conditions[i]; t.Condition != nil && strings.EqualFold(string(c.Type), t.Condition.Type) && strings.EqualFold(string(c.Status), t.Condition.Status) {
			return c
		}
	}
	return nil
}

func byAgeAlone(t *v1alpha1.Trigger) bool {
	return t.Condition == nil && t.Taint == "" && t.Selector == nil
}

// Describe says what is true of a node that matches.
func Describe(t *v1alpha1.Trigger) string {
	var parts []string
	if t.OlderThan != "" {
		parts = append(parts, "is older than "+string(t.OlderThan))
	}
	if t.Condition != nil {
		parts = append(parts, "has the condition "+t.Condition.Type+"="+t.Condition.Status)
	}
	if t.Taint != "" {
		parts = append(parts, "has the taint "+t.Taint)
	}
	if selector, err := t.LabelSelector(); t.Selector != nil && err == nil {
		parts = append(parts, "has the labels "+selector.String())
	}
	return strings.Join(parts, " and ")
}
