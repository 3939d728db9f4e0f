package drain

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/internal/text"
)

// verdict predicts the API server's answer to an eviction. The API server alone enforces budgets:
// a prediction only decides when asking again is worth a request, and what to tell people.
type verdict int

const (
	free     verdict = iota // no budget applies
	rationed                // allowed, and uses up one of the budget's disruptions
	denied
)

// budgets are those that select one pod, sorted by name.
type budgets []*policyv1.PodDisruptionBudget

// budgetFinder matches pods to budgets, parsing each selector once.
type budgetFinder struct {
	all       []policyv1.PodDisruptionBudget
	selectors []labels.Selector
}

func newBudgetFinder(all []policyv1.PodDisruptionBudget) budgetFinder {
	f := budgetFinder{all: all, selectors: make([]labels.Selector, len(all))}
	for i := range all {
		f.selectors[i] = parseSelector(all[i].Spec.Selector)
	}
	return f
}

func (f budgetFinder) of(pod *corev1.Pod) budgets {
	var found budgets
	for i := range f.all {
		if f.all[i].Namespace == pod.Namespace && f.selectors[i].Matches(labels.Set(pod.Labels)) {
			found = append(found, &f.all[i])
		}
	}
	slices.SortFunc(found, func(a, b *policyv1.PodDisruptionBudget) int { return strings.Compare(a.Name, b.Name) })
	return found
}

func (bs budgets) names() []string {
	var names []string
	for _, b := range bs {
		names = append(names, nameOf(b))
	}
	return names
}

func (bs budgets) judge(pod *corev1.Pod) verdict {
	if len(bs) == 0 || pod.Status.Phase == corev1.PodPending {
		return free
	}
	switch b := bs[0]; {
	case len(bs) > 1:
		return denied
	case !Ready(pod) && letsUnreadyPodsGo(b):
		return free
	case current(b) && b.Status.DisruptionsAllowed > 0:
		return rationed
	}
	return denied
}

// stamp changes whenever the verdict could have.
func (bs budgets) stamp(pod *corev1.Pod) string {
	stamp := fmt.Sprint(pod.Status.Phase, Ready(pod))
	for _, b := range bs {
		stamp += " " + b.ResourceVersion
	}
	return stamp
}

// explain says why the budgets refuse the pod, and what to do about it. There must be at least one.
func (bs budgets) explain(pod *corev1.Pod) string {
	b := bs[0]
	health := fmt.Sprintf("%d of %d healthy", b.Status.CurrentHealthy, b.Status.ExpectedPods)
	switch allowed := meta.FindStatusCondition(b.Status.Conditions, policyv1.DisruptionAllowedCondition); {
	case len(bs) > 1:
		return fmt.Sprintf("it matches %d budgets (%s), and Kubernetes evicts no pod that matches more than one; narrow their selectors",
			len(bs), text.List(bs.names(), 5))
	// Its status then never catches up.
	case allowed != nil && allowed.Reason == policyv1.SyncFailedReason:
		return fmt.Sprintf("budget %s cannot tell how many pods to expect (%s); give it a minAvailable that is a number, or set a deadline",
			nameOf(b), text.Clip(allowed.Message, 300))
	case !current(b):
		return fmt.Sprintf("budget %s has changed and its status has not caught up; if that lasts, check kube-controller-manager", nameOf(b))
	case !Ready(pod):
		return fmt.Sprintf("it is not Ready, and budget %s (%s) keeps unready pods too; mend the workload, or set the budget's unhealthyPodEvictionPolicy to AlwaysAllow",
			nameOf(b), health)
	case allowsNoneAtAnySize(b):
		return fmt.Sprintf("budget %s can never allow an eviction (%s); relax it or set a deadline", nameOf(b), ruleOf(b))
	case b.Status.ExpectedPods > 0 && b.Status.DesiredHealthy >= b.Status.ExpectedPods:
		return fmt.Sprintf("budget %s can never allow an eviction (%s, with %s); add a replica, relax it or set a deadline",
			nameOf(b), ruleOf(b), text.Count(b.Status.ExpectedPods, "pod"))
	case b.Status.ExpectedPods == 0:
		return fmt.Sprintf("budget %s cannot tell how many pods to expect (%s needs a controller that scales); see its events, or set a deadline",
			nameOf(b), ruleOf(b))
	}
	return fmt.Sprintf("budget %s allows 0 disruptions (%s); wait for its other pods, add a replica or set a deadline", nameOf(b), health)
}

func current(b *policyv1.PodDisruptionBudget) bool {
	return b.Status.ObservedGeneration >= b.Generation
}

func letsUnreadyPodsGo(b *policyv1.PodDisruptionBudget) bool {
	if policy := b.Spec.UnhealthyPodEvictionPolicy; policy != nil && *policy == policyv1.AlwaysAllow {
		return true
	}
	return b.Status.DesiredHealthy > 0 && b.Status.CurrentHealthy >= b.Status.DesiredHealthy
}

func allowsNoneAtAnySize(b *policyv1.PodDisruptionBudget) bool {
	is := func(value *intstr.IntOrString, texts ...string) bool {
		return value != nil && slices.Contains(texts, value.String())
	}
	return is(b.Spec.MaxUnavailable, "0", "0%") || is(b.Spec.MinAvailable, "100%")
}

func ruleOf(b *policyv1.PodDisruptionBudget) string {
	switch {
	case b.Spec.MaxUnavailable != nil:
		return "maxUnavailable: " + b.Spec.MaxUnavailable.String()
	case b.Spec.MinAvailable != nil:
		return "minAvailable: " + b.Spec.MinAvailable.String()
	}
	return "a budget with no limit"
}

// forbiddingSurge returns the budget, if there is one, that even a second Ready pod would not satisfy,
// or whose rule asks for no disruption at all.
func (bs budgets) forbiddingSurge() budgets {
	for i, b := range bs {
		if !current(b) || allowsNoneAtAnySize(b) || b.Status.CurrentHealthy < b.Status.DesiredHealthy {
			return bs[i : i+1]
		}
	}
	return nil
}

// Refusals returns the budgets' reasons to keep the node from a removal that nobody asked for: the
// evictions that they would refuse now, and the surges that would only get around them.
func (p Plan) Refusals() []Blocker {
	var blockers []Blocker
	for i := range p.Pods {
		pod := &p.Pods[i]
		var refusing budgets
		if pod.Treatment == Surge {
			refusing = pod.budgets.forbiddingSurge()
		} else if pod.refusedByBudget() {
			refusing = pod.budgets
		}
		// No replacement is named: thousands of idle nodes can share a budget, and each would be rewritten when it changed.
		if len(refusing) > 0 {
			blockers = append(blockers, pod.block(v1alpha1.CauseDisruptionBudget, refusing.explain(pod.object)))
		}
	}
	return blockers
}

func (p *Pod) refusedByBudget() bool {
	return p.Treatment == Evict && p.budgets.judge(p.object) == denied
}
