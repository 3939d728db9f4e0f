package promises

import (
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/hack/localcluster"
)

// checkAuthority traces each terminate call to a request that still stood, or to a policy's scale-down or trigger.
func (s *nodeChecker) checkAuthority(others *localcluster.Others) {
	if others == nil {
		return
	}
	for _, call := range s.Machine.Calls {
		if !call.Terminate || s.removedByPolicy(call, others.Policies) {
			continue
		}
		since := s.lastInService(call, others.Nodes)
		var requesters []string
		entitled := false
		for _, r := range others.Nodes {
			if r.Time.Before(call.At) && !r.Answered.Before(since) && s.asksForRemoval(r, call) {
				requesters, entitled = append(requesters, r.User), entitled || r.MayDelete
			}
		}
		switch {
		case entitled:
		case len(requesters) == 0:
			s.violation(Authority, "the provider was told to terminate the machine, and nobody had asked for that")
		default:
			s.violation(Authority, "the provider was told to terminate the machine at the request of %s, who may not delete the Node", requesters[0])
		}
	}
}

// removedByPolicy reports whether the removal is automatic, under a policy that had been told to terminate nodes for that reason.
func (s *nodeChecker) removedByPolicy(call Call, policies []localcluster.PolicyWrite) bool {
	candidates := s.History
	if call.Live != nil && call.Live.UID == call.UID {
		candidates = History[*corev1.Node]{{Object: call.Live}}
	}
	return candidates.ever(func(node *corev1.Node) bool {
		removal := stateOf(node).Removal
		return removal != nil && removal.Automatic && slices.ContainsFunc(policies, func(w localcluster.PolicyWrite) bool {
			return w.Time.Before(call.At) && terminatesFor(&w.Policy.Spec, removal) &&
				s.History.ever(func(n *corev1.Node) bool { return n.Labels[v1alpha1.LabelPolicy] == w.Policy.Name })
		})
	})
}

func terminatesFor(spec *v1alpha1.TerminationPolicySpec, removal *v1alpha1.Removal) bool {
	if removal.Reason == "" {
		return spec.Underutilized.Removes()
	}
	return !removal.DrainOnly && slices.ContainsFunc(spec.Triggers, func(t v1alpha1.Trigger) bool {
		return t.Name == string(removal.Reason) && t.Action != v1alpha1.TriggerDrain
	})
}

// lastInService returns when a write last left the Node in service: requests before that were cancelled, or were for
// an earlier Node of its name.
func (s *nodeChecker) lastInService(call Call, requests []localcluster.NodeRequest) (last time.Time) {
	forcedOff := s.commitWasForcedOff()
	for _, r := range requests {
		if r.Result == nil || r.Result.UID != call.UID || !r.Answered.Before(call.At) {
			continue
		}
		if r.Verb == "create" || (!isLeaving(r.Result) && !forcedOff) {
			last = r.Time
		}
	}
	for _, w := range s.writes {
		if isLeaving(w.before) && !isLeaving(w.after) && w.at.After(last) && w.at.Before(call.At) && !forcedOff {
			last = w.at
		}
	}
	return last
}

// asksForRemoval tells a request from a write that merely found the node leaving, and from a restored backup.
func (s *nodeChecker) asksForRemoval(r localcluster.NodeRequest, call Call) bool {
	switch {
	case r.Verb == "deletecollection":
		selector, err := labels.Parse(r.LabelSelector)
		return err == nil && s.History.ever(func(node *corev1.Node) bool { return selector.Matches(labels.Set(node.Labels)) })
	case r.Result == nil:
		return r.Name == s.Name
	case r.Result.UID != call.UID || !isLeaving(r.Result) || hasForeignRecords(r.Result):
		return false
	case r.Verb == "create":
		return true
	}
	i := s.indexOf(r.Result.ResourceVersion)
	return i < 1 || !isLeaving(s.History[i-1].Object)
}

func hasForeignRecords(node *corev1.Node) bool {
	_, err := v1alpha1.ReadRecords(node)
	return errors.Is(err, v1alpha1.ErrForeignRecord)
}

func isLeaving(node *corev1.Node) bool {
	return v1alpha1.PhaseOf(node).Leaving() || v1alpha1.Committed(node) || node.DeletionTimestamp != nil
}
