package surge

import (
	"time"

	appsv1 "k8s.io/api/apps/v1"
)

// Step is what a Deployment with a record needs next. The zero Step is to wait for a change.
type Step struct {
	// Restore puts the record's Previous back on the pod template.
	Restore bool
	// Failure, if set, is to be added to the record.
	Failure *Failure
	// Forget removes the record.
	Forget bool
	// WakeAt is when the answer changes even if no event comes; zero if never.
	WakeAt time.Time
}

// Writes reports whether the step changes the Deployment.
func (s Step) Writes() bool { return s.Restore || s.Forget || s.Failure != nil }

// Next decides the step. underway says whether the record's removal is still in progress.
func Next(now time.Time, d *appsv1.Deployment, record Record, underway bool) Step {
	// A later revision is someone else's edit or undo. Leave it alone, even if it kept our annotation.
	ours := Value(d) == record.Removal && revisionOf(d) <= record.Revision+1
	// Only an observed status can tell whether the surge's ReplicaSet, once it exists, has a Ready pod.
	started := revisionOf(d) > record.Revision
	if ours && started && !Observed(d) {
		return Step{}
	}
	if ours && started && Complete(d) {
		return Step{Forget: true}
	}
	newPodReady := started && d.Status.ReadyReplicas > d.Status.Replicas-d.Status.UpdatedReplicas
	restore := ours && !newPodReady

	switch failure, failing := FailureOf(d); {
	case !underway || record.Withdrawn:
		// A Ready pod finishes the rollout by itself. The record stays in case it fails before that.
		return Step{Restore: restore, Forget: restore || !ours}
	case record.Failed():
		return Step{Restore: restore}
	case !failing:
		return Step{}
	case now.Before(failure.At):
		return Step{WakeAt: failure.At}
	default:
		return Step{Restore: restore, Failure: &Failure{Reason: failure.Reason, At: now.UTC().Truncate(time.Second)}}
	}
}
