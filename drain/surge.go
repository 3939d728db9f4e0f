package drain

import (
	"fmt"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/internal/surge"
)

// After a failed surge the eviction waits for the restore, since Kubernetes removes the surge's pod only
// while the old one is available. Neither of its two steps may hold the drain for long.
const (
	// restoreTimeout covers a change of leader.
	restoreTimeout = time.Minute
	// rollbackTimeout is for the Deployment controller to act on the restored template.
	rollbackTimeout = 15 * time.Second
)

// Roll says which Deployment to annotate, and with what.
type Roll struct {
	Deployment      string
	ResourceVersion string
	Value           string
	// Record goes on the Deployment itself in the same write, and says how to undo the roll.
	Record string
}

// considerSurge changes the treatment from Evict to Surge, if the pod's Deployment allows that or is already surging.
func (p *Plan) considerSurge(pod *Pod) {
	d := p.snapshot.deploymentOf(pod.object)
	if d != nil && p.rolloutBegun(d, pod.object) {
		pod.deployment = d
		if status := p.surgeStatusOf(d); status.keep {
			pod.Treatment, pod.Reason = Surge, "deployment "+nameOf(d)+" is being rolled"
		} else {
			p.warn(pod, status.why)
		}
		return
	}
	d, whyNot := p.surgeable(pod.object)
	switch {
	case d != nil:
		pod.Treatment, pod.Reason, pod.deployment = Surge, "deployment "+nameOf(d)+" has one replica", d
		if misspeltOptOut(d) {
			p.warn(pod, fmt.Sprintf("the surge overwrites %s=%.40q on the pod template of deployment %s; to opt out, set it to false",
				v1alpha1.AnnotationSurge, surge.Value(d), nameOf(d)))
		}
	case whyNot != "":
		p.warn(pod, "it is evicted before another is Ready: "+whyNot)
	}
}

// isThisRemoval reports whether the name is that of the node's removal. A preview has no name in its Progress, so it reads the Node.
func (p *Plan) isThisRemoval(name string) bool {
	if p.progress.Removal == "" {
		return surge.Underway(name, p.snapshot.Node)
	}
	return name == p.progress.Removal
}

// surgeBegun reports whether this removal has rolled the Deployment in order to replace the pod.
func (p *Plan) surgeBegun(d *appsv1.Deployment, pod *corev1.Pod) bool {
	record, _ := surge.Read(d)
	return d.DeletionTimestamp == nil && (p.isThisRemoval(surge.Value(d)) || p.isThisRemoval(record.Removal)) &&
		!p.isThisRemoval(pod.Annotations[v1alpha1.AnnotationSurge])
}

// awaitsRollout reports whether this removal has begun to wait for somebody else's rollout to replace the pod, and that still runs.
func (p *Plan) awaitsRollout(pod *corev1.Pod) bool {
	d := p.snapshot.deploymentOf(pod)
	return d != nil && d.DeletionTimestamp == nil && surge.RollingOut(d) && splitList(removalOf(p.snapshot.Node).AwaitsRollout).Has(string(pod.UID))
}

// rolloutBegun reports whether the pod is left to a rollout, whoever started it.
func (p *Plan) rolloutBegun(d *appsv1.Deployment, pod *corev1.Pod) bool {
	return p.surgeBegun(d, pod) || p.awaitsRollout(pod)
}

// recordAwaitedRollout keeps the pod from eviction while the rollout runs, even if it can no longer surge.
func (r *round) recordAwaitedRollout(pod *Pod) {
	r.AwaitsRollout = joinList(splitList(r.AwaitsRollout).Insert(string(pod.object.UID)))
}

// surgeStatus says what becomes of the old pod in a surge that has begun.
type surgeStatus struct {
	// keep is unset once the pod is to be evicted after all.
	keep bool
	why  string
	// until is when the status changes even if no event comes; zero if never.
	until time.Time
}

func (p *Plan) surgeStatusOf(d *appsv1.Deployment) surgeStatus {
	record, _ := surge.Read(d)
	recorded := p.isThisRemoval(record.Removal)
	failure, failing := surge.FailureOf(d)
	switch {
	case recorded && record.Failed():
		var until time.Time
		if record.RestoreRefused == "" && surge.Value(d) != record.Removal && !surge.Complete(d) {
			until = record.Failure.At.Add(rollbackTimeout)
		}
		status := p.failedSurge(d, record.Failure, until)
		if record.RestoreRefused != "" {
			status.why += "; its pod template could not be restored, so check what refuses that: " + record.RestoreRefused
		}
		return status
	case failing && recorded:
		return p.failedSurge(d, failure, failure.At.Add(restoreTimeout))
	case failing:
		return p.failedSurge(d, failure, failure.At)
	case !p.isThisRemoval(surge.Value(d)) && !surge.RollingOut(d):
		return surgeStatus{why: fmt.Sprintf("something took the annotation %s off deployment %s, so it is evicted instead", v1alpha1.AnnotationSurge, nameOf(d))}
	// With one replica the rollout stops the old pod now. With more, or paused, it could keep it for a long time yet.
	case d.Status.AvailableReplicas > 1 && (d.Spec.Paused || ptr.Deref(d.Spec.Replicas, 1) > 1):
		return surgeStatus{why: fmt.Sprintf("deployment %s has another Ready pod, so it is evicted without waiting for the rollout", nameOf(d))}
	}
	return surgeStatus{keep: true, why: p.awaitedByRollout(d)}
}

// failedSurge keeps the old pod until the given time.
func (p *Plan) failedSurge(d *appsv1.Deployment, failure surge.Failure, until time.Time) surgeStatus {
	why := fmt.Sprintf("deployment %s cannot surge, as %s", nameOf(d), failure.Reason)
	if p.now.Before(until) {
		return surgeStatus{keep: true, why: why + "; the pod will be evicted instead", until: until}
	}
	return surgeStatus{why: "it is evicted before another is Ready: " + why}
}

// awaitedByRollout says which replacement the Deployment's rollout is waiting for.
func (p *Plan) awaitedByRollout(d *appsv1.Deployment) string {
	why, fix := "deployment "+nameOf(d)+" is starting its replacement", "wait"
	if replacement := p.snapshot.replacements[d.UID]; replacement != nil {
		var state string
		state, fix = DescribeReplacement(replacement)
		why += "; " + state
	}
	if d.Spec.Paused {
		return fmt.Sprintf("%s; the deployment is paused, so its rollout cannot time out; set a deadline, or run: kubectl rollout resume -n %s deployment/%s", why, d.Namespace, d.Name)
	}
	return fmt.Sprintf("%s; %s, or set a deadline; if the rollout stalls for its progressDeadlineSeconds, the pod is evicted", why, fix)
}

// surge rolls the pod's Deployment, and reports whether the surge handles the pod, so that it needs no eviction.
func (r *round) surge(pod *Pod) bool {
	d, last := pod.deployment, r.attempts[Target{ActionRoll, pod.object.UID}]
	if last.Outcome == Accepted && strings.HasPrefix(last.Stamp, withdrawal) {
		last = Attempt{InFlight: last.InFlight}
	}
	// kubectl replace on the Deployment erases the surge's record. Then only the attempt shows that it was rolled.
	wiped := last.Outcome == Accepted && d.Generation >= last.Generation
	switch {
	case wiped || r.plan.rolloutBegun(d, pod.object):
		status := r.plan.surgeStatusOf(d)
		if !status.keep {
			r.warn(fmt.Sprintf("pod %s: %s", pod, status.why))
			return false
		}
		r.wakeAt(status.until)
		r.block(pod.block(v1alpha1.CauseSurge, status.why))
	// The record needs the revision that goes with the current template.
	case last.Outcome != Accepted && !surge.Observed(d):
		r.block(pod.block(v1alpha1.CauseSurge, fmt.Sprintf("deployment %s has changed and its status has not caught up; if that persists, check kube-controller-manager", nameOf(d))))
	// Another rollout, the owner's or another node's, replaces the pod too. One more would start a release
	// that may be bad a second time, or overwrite the record that undoes the other surge.
	case last.Outcome == Accepted || surge.RollingOut(d):
		if last.Outcome != Accepted {
			r.recordAwaitedRollout(pod)
		}
		r.block(pod.block(v1alpha1.CauseSurge, r.plan.awaitedByRollout(d)))
	default:
		r.roll(pod, last)
	}
	return true
}

func (r *round) roll(pod *Pod, last Attempt) {
	d, removal := pod.deployment, r.plan.progress.Removal
	if last.Outcome == Refused {
		r.block(pod.block(v1alpha1.CauseSurge, fmt.Sprintf("deployment %s could not be rolled; allow that, turn drain.surge off or set a deadline: %s", nameOf(d), last.Message)))
	} else {
		// The Node says that a surge has begun only once it has, since from then on the old pod is kept.
		r.Unanswered = true
	}
	// The write carries the resourceVersion that was read, so after a conflict, retry as soon as the cache has a newer one.
	if last.pending() && ((last.Outcome == Unknown && last.Stamp != d.ResourceVersion) || r.dueElseWake(last.RetryAt)) {
		move := pod.move(ActionRoll, d.ResourceVersion)
		move.Roll = Roll{Deployment: d.Name, ResourceVersion: d.ResourceVersion, Value: removal, Record: surge.Begin(d, removal).String()}
		r.send(pod, move)
	}
}

// withdrawal starts the Stamp of a move that withdraws a surge.
const withdrawal = "withdraw "

// withdrawSurge asks to undo the surge of a pod that has become protected, because its rollout would stop the pod.
func (r *round) withdrawSurge(pod *Pod) {
	d := pod.deployment
	if d == nil {
		return
	}
	record, _ := surge.Read(d)
	if !r.plan.isThisRemoval(record.Removal) || surge.Value(d) != record.Removal {
		return
	}
	if record.RestoreRefused != "" {
		r.block(pod.blockNotUndone(record.RestoreRefused))
	}
	if record.Withdrawn || record.Failed() {
		return
	}
	record.Withdrawn = true
	move := pod.move(ActionRoll, withdrawal+d.ResourceVersion)
	move.Roll = Roll{Deployment: d.Name, ResourceVersion: d.ResourceVersion, Value: record.Removal, Record: record.String()}
	r.keepInFlight(move)
	last := r.attempts[move.Target]
	if last.Outcome == Refused && strings.HasPrefix(last.Stamp, withdrawal) {
		r.block(pod.blockNotUndone(surge.Quote(last.Message)))
	} else {
		r.explainDelay(pod, move.Target, pod.cause)
	}
	if !last.InFlight && (last.Stamp != move.Stamp || r.dueElseWake(last.RetryAt)) {
		r.send(pod, move)
	}
}

// blockNotUndone quotes the refusal to undo the surge of a protected pod. Its subject is the Deployment, so that it gets an Event of its own.
func (p *Pod) blockNotUndone(refusal string) Blocker {
	d := p.deployment
	return blockOn(p.cause, "deployment "+nameOf(d), fmt.Sprintf(
		"its surge could not be undone, so the rollout may stop the protected pod %s; allow Sundown's write, or run kubectl rollout undo -n %s deployment/%s: %s",
		p.Name, d.Namespace, d.Name, refusal))
}
