package promises

import (
	"bytes"
	"net/http"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/hack/localcluster"
)

// Silence is measured in renewals of the leader's Lease, which come every two seconds at best. That clock stands
// still while Sundown is stopped or frozen or the API server is down, and slows with the machine.
const (
	// silentRenewals outlasts the time that Sundown gives a provider before it calls it slow.
	silentRenewals = 10
	// A longer gap between renewals may have been an outage, after which watches back off before they resume.
	outageGap, watchesResumeWithin = 6 * time.Second, 30 * time.Second
	// kubeletConfirmsWithin follows a pod's grace, and machineGoesWithin a commit. Until then the wait is expected.
	kubeletConfirmsWithin, machineGoesWithin = 5 * time.Second, time.Minute
)

// runningAt returns the moments at which a leader is known to have been at work, with its watches open.
func runningAt(requests []localcluster.Request) (moments []time.Time) {
	var previous, resumed time.Time
	for _, r := range requests {
		if r.Resource != "leases" || r.Name != v1alpha1.LeaseName || r.Verb != "update" || !tookEffect(r) {
			continue
		}
		if !previous.IsZero() && r.Time.Sub(previous) > outageGap {
			resumed = r.Time.Add(watchesResumeWithin)
		}
		if previous = r.Time; r.Time.After(resumed) {
			moments = append(moments, r.Time)
		}
	}
	return moments
}

// checkSilence looks for a leaving node that shows no cause while nothing happens to it or its pods.
func (s *nodeChecker) checkSilence(running []time.Time) {
	podStates := slices.Concat(s.pods...)
	for i, state := range s.History {
		if state.Gone || !leavesUnblocked(state.Object) {
			continue
		}
		count, since := 0, state.Seen
		for _, now := range running {
			if i+1 < len(s.History) && !now.Before(s.History[i+1].Seen) {
				break
			}
			if now.Before(state.Seen) {
				continue
			}
			if slices.ContainsFunc(podStates, func(pod State[*corev1.Pod]) bool { return pod.Seen.After(since) && !pod.Seen.After(now) }) {
				count, since = 0, now
			}
			if s.waitIsExpected(state.Object, now) {
				continue
			}
			if count++; count == silentRenewals && !s.reportedByEvent(state.Object, now) {
				s.violation(Reasons, "at version %s it waited in %s for %s with no blocked-by label, no pod within its grace and no call out",
					state.Object.ResourceVersion, v1alpha1.PhaseOf(state.Object).Describe(), now.Sub(since).Round(time.Second))
			}
		}
	}
}

// leavesUnblocked leaves out a node that no policy manages, whose phase label means nothing, and one that is where it was asked to be.
func leavesUnblocked(node *corev1.Node) bool {
	managed := node.Labels[v1alpha1.LabelPolicy] != "" || stateOf(node).Removal != nil
	state := stateOf(node)
	return managed && !state.KeptDrained() && isLeaving(node) && v1alpha1.BlockedBy(node) == ""
}

func (s *nodeChecker) waitIsExpected(node *corev1.Node, now time.Time) bool {
	if commit, _ := v1alpha1.ReadCommit(node); commit != nil && v1alpha1.PhaseOf(node) != v1alpha1.PhaseTerminated &&
		now.Before(commit.At.Add(machineGoesWithin)) {
		return true
	}
	callIsOut := func(r localcluster.Request) bool { return r.Time.Before(now) && r.Answered.After(now) }
	return slices.ContainsFunc(s.requests, callIsOut) || slices.ContainsFunc(s.pods, func(history History[*corev1.Pod]) bool {
		pod, exists := history.seenBy(now)
		return exists && pod.Spec.NodeName == s.Name && pod.DeletionTimestamp != nil && now.Before(pod.DeletionTimestamp.Add(kubeletConfirmsWithin))
	})
}

// reportedByEvent reports whether Sundown failed to write to the node, and then recorded an Event: all that it can
// do for a Node that takes no label. It does not repeat the Event for the same refusal of a later version.
func (s *nodeChecker) reportedByEvent(node *corev1.Node, now time.Time) bool {
	tried := func(r localcluster.Request) bool {
		return r.Verb == "patch" && bytes.Contains(r.Body, []byte(`"resourceVersion":"`+node.ResourceVersion+`"`))
	}
	if !slices.ContainsFunc(s.requests, tried) {
		return false
	}
	first := s.requests[slices.IndexFunc(s.requests, func(r localcluster.Request) bool {
		return tried(r) || (r.Verb == "patch" && r.Code >= http.StatusBadRequest && r.Code != http.StatusConflict)
	})]
	return slices.ContainsFunc(s.events, func(at time.Time) bool { return at.After(first.Time) && at.Before(now) })
}
