package drain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/internal/surge"
	"github.com/sundown-dev/sundown/internal/text"
)

// maxSchedulerQuote leaves room in a blocker for the names and the fix.
const maxSchedulerQuote = 320

// explainReplacements adds to the round's blockers what is known of the replacements that they wait for.
func (r *round) explainReplacements() {
	for i := range r.plan.Pods {
		pod := &r.plan.Pods[i]
		if pod.Treatment != Evict {
			continue
		}
		object := "pod " + pod.String()
		at := slices.IndexFunc(r.Blockers, func(b Blocker) bool { return b.Object == object })
		if at < 0 {
			continue
		}
		if why := r.plan.awaitedByBudget(pod); why != "" && r.Blockers[at].Cause == v1alpha1.CauseDisruptionBudget {
			r.Blockers[at] = pod.block(v1alpha1.CauseDisruptionBudget, why)
		}
		// The eviction is only the fallback, so what went wrong with the surge may be the easier thing to fix.
		if pod.deployment != nil {
			r.block(pod.block(v1alpha1.CauseSurge, r.plan.surgeStatusOf(pod.deployment).why+"; to surge again, cancel the removal and delete the node again"))
		}
	}
	r.warnOfFailedBinds()
}

// predictedMoveBlockers returns what a requested removal would wait for as it moves the pods: the evictions
// that budgets would refuse now, and the surges that have begun.
func (p Plan) predictedMoveBlockers() []Blocker {
	var blockers []Blocker
	for i := range p.Pods {
		switch pod := &p.Pods[i]; {
		case pod.refusedByBudget():
			blockers = append(blockers, pod.block(v1alpha1.CauseDisruptionBudget, cmp.Or(p.awaitedByBudget(pod), pod.budgets.explain(pod.object))))
		case pod.Treatment == Surge && p.rolloutBegun(pod.deployment, pod.object):
			blockers = append(blockers, pod.block(v1alpha1.CauseSurge, p.surgeStatusOf(pod.deployment).why))
		}
	}
	return blockers
}

// awaitedByBudget says which replacement the pod's budget is waiting for. It is empty if none is
// known, or if no replacement would help.
func (p Plan) awaitedByBudget(pod *Pod) string {
	if len(pod.budgets) != 1 {
		return ""
	}
	b := pod.budgets[0]
	if !statusCurrent(b) || !Ready(pod.object) || allowsNoneAtAnySize(b) || b.Status.DisruptionsAllowed > 0 {
		return ""
	}
	exhausted := fmt.Sprintf("PodDisruptionBudget %s allows 0 disruptions (%d of %d healthy)", nameOf(b), b.Status.CurrentHealthy, b.Status.ExpectedPods)
	if replacement := p.snapshot.replacements[b.UID]; replacement != nil && b.Status.DesiredHealthy < b.Status.ExpectedPods {
		state, fix := DescribeReplacement(replacement)
		return fmt.Sprintf("%s; %s; %s, or set a deadline", exhausted, state, fix)
	}
	if set := p.snapshot.uncreated[b.UID]; set != "" && b.Status.DesiredHealthy < b.Status.ExpectedPods {
		return fmt.Sprintf("%s; statefulset %s/%s has not created a replacement pod; if that lasts, set a deadline, or look for a quota or an admission policy "+
			"that refuses it: kubectl describe statefulset -n %s %s", exhausted, b.Namespace, set, b.Namespace, set)
	}
	// Under a plain minAvailable, a pod that was never created is not among the expected ones.
	if d := p.snapshot.deploymentOf(pod.object); d != nil && surge.PodRefusal(d) != "" && b.Status.DesiredHealthy < ptr.Deref(d.Spec.Replicas, 1) {
		return fmt.Sprintf("%s; deployment %s cannot create a replacement (%s); fix that, or set a deadline", exhausted, nameOf(d), surge.PodRefusal(d))
	}
	return ""
}

// DescribeReplacement returns the state of an [Unready] pod, and the fix for it.
func DescribeReplacement(pod *corev1.Pod) (state, fix string) {
	name := "replacement pod " + nameOf(pod)
	switch {
	case pod.Spec.NodeName != "":
		return name + " is on node " + pod.Spec.NodeName + " but not Ready", "wait, check that pod"
	case Unschedulable(pod):
		return name + " is Pending (" + SchedulerSays(pod) + ")", "add a node that it fits on"
	case Rebuffed(pod):
		return name + " is Pending, because it tolerates every taint and the scheduler keeps choosing a sealed node", "narrow its tolerations"
	case len(pod.Spec.SchedulingGates) > 0:
		return name + " is Pending, held by the scheduling gate " + pod.Spec.SchedulingGates[0].Name, "check whatever should remove that gate"
	}
	return name + " is Pending", "wait, check its scheduler"
}

// Unschedulable reports whether the scheduler has found no node for the pod.
func Unschedulable(pod *corev1.Pod) bool {
	return pod.Spec.NodeName == "" && conditionOf(pod, corev1.PodScheduled).Reason == corev1.PodReasonUnschedulable
}

// SchedulerSays quotes why the scheduler has found no node for the pod.
func SchedulerSays(pod *corev1.Pod) string {
	return quoteScheduler(conditionOf(pod, corev1.PodScheduled).Message)
}

// quoteScheduler shortens a long message by dropping the least useful parts first: the part on preemption,
// and then the names of the taints, which the scheduler may list once for every other pool of nodes.
func quoteScheduler(message string) string {
	if len(message) > maxSchedulerQuote {
		message, _, _ = strings.Cut(message, " preemption: ")
	}
	if len(message) <= maxSchedulerQuote {
		return message
	}
	if head, list, found := strings.Cut(message, ": "); found {
		all := strings.Split(list, ", ")
		rest := slices.DeleteFunc(slices.Clone(all), func(reason string) bool { return strings.Contains(reason, "untolerated taint") })
		if len(rest) > 0 && len(rest) < len(all) {
			message = head + ": some had untolerated taints, " + strings.Join(rest, ", ")
		}
	}
	return text.Clip(message, maxSchedulerQuote)
}

// warnOfFailedBinds warns of replacements that cannot start while this node is sealed. That blocks
// the drain only if it is waiting for one of them.
func (r *round) warnOfFailedBinds() {
	for i := range r.plan.snapshot.Unscheduled {
		pending := &r.plan.snapshot.Unscheduled[i]
		if !Rebuffed(pending) {
			continue
		}
		const why = "it is Pending because it tolerates every taint and the scheduler keeps choosing the sealed node; narrow its tolerations, or set a deadline"
		for j := range r.plan.Pods {
			pod := &r.plan.Pods[j]
			if !pod.Holds() || pod.Namespace != pending.Namespace {
				continue
			}
			blocker := blockOn(v1alpha1.CauseDisruptionBudget, "pod "+nameOf(pending), why)
			r.warn(blocker.Message)
			if pod.Treatment == Surge {
				blocker.Cause = v1alpha1.CauseSurge
			}
			if slices.ContainsFunc(r.Blockers, func(b Blocker) bool { return b.Cause == blocker.Cause && b.Object == "pod "+pod.String() }) {
				r.block(blocker)
			}
		}
	}
}

// Rebuffed reports whether the pod is Pending because its bind failed, and ignores the seal's taint.
// Then the scheduler will choose a sealed node, which is the emptiest, again and again.
func Rebuffed(pod *corev1.Pod) bool {
	scheduled := conditionOf(pod, corev1.PodScheduled)
	return pod.Spec.NodeName == "" && scheduled.Reason == corev1.PodReasonSchedulerError && toleratesNoSchedule(pod, v1alpha1.TaintSealed)
}
