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

// prediction predicts the API server's answer to an eviction. The API server alone enforces budgets:
// a prediction only decides when to retry, and what the blocker says.
type prediction int

const (
	unlimited    prediction = iota // no budget applies
	withinBudget                   // allowed, and uses up one of the budget's disruptions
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

func (bs budgets) predict(pod *corev1.Pod) prediction {
	if len(bs) == 0 || pod.Status.Phase == corev1.PodPending {
		return unlimited
	}
	switch b := bs[0]; {
	case len(bs) > 1:
		return denied
	case !Ready(pod) && allowsUnreadyEviction(b):
		return unlimited
	case statusCurrent(b) && b.Status.DisruptionsAllowed > 0:
		return withinBudget
	}
	return denied
}

// cacheKey changes whenever the prediction could have changed.
func (bs budgets) cacheKey(pod *corev1.Pod) string {
	key := fmt.Sprint(pod.Status.Phase, Ready(pod))
	for _, b := range bs {
		key += " " + b.ResourceVersion
	}
	return key
}

// explain says why the budgets refuse the pod, and what to do about it. There must be at least one.
func (bs budgets) explain(pod *corev1.Pod) string {
	b := bs[0]
	health := fmt.Sprintf("%d of %d healthy", b.Status.CurrentHealthy, b.Status.ExpectedPods)
	switch allowed := meta.FindStatusCondition(b.Status.Conditions, policyv1.DisruptionAllowedCondition); {
	case len(bs) > 1:
		return fmt.Sprintf("it matches %d PodDisruptionBudgets (%s), and Kubernetes evicts no pod that matches more than one; narrow their selectors",
			len(bs), text.List(bs.names(), 5))
	// This comes first, because the status of a budget that failed to sync never catches up.
	case allowed != nil && allowed.Reason == policyv1.SyncFailedReason:
		return fmt.Sprintf("PodDisruptionBudget %s cannot tell how many pods to expect (%s); give it a minAvailable that is a number, or set a deadline",
			nameOf(b), text.Clip(allowed.Message, 300))
	case !statusCurrent(b):
		return fmt.Sprintf("PodDisruptionBudget %s has changed and its status has not caught up; if that persists, check kube-controller-manager", nameOf(b))
	case !Ready(pod):
		return fmt.Sprintf("it is not Ready, and PodDisruptionBudget %s (%s) keeps unready pods too; fix the workload, or set the budget's unhealthyPodEvictionPolicy to AlwaysAllow",
			nameOf(b), health)
	case allowsNoneAtAnySize(b):
		return fmt.Sprintf("PodDisruptionBudget %s can never allow an eviction (%s); relax it or set a deadline", nameOf(b), ruleOf(b))
	case b.Status.ExpectedPods > 0 && b.Status.DesiredHealthy >= b.Status.ExpectedPods:
		return fmt.Sprintf("PodDisruptionBudget %s can never allow an eviction (%s, with %s); add a replica, relax it or set a deadline",
			nameOf(b), ruleOf(b), text.Count(b.Status.ExpectedPods, "pod"))
	case b.Status.ExpectedPods == 0:
		return fmt.Sprintf("PodDisruptionBudget %s cannot tell how many pods to expect (%s needs a controller that scales); see its events, or set a deadline",
			nameOf(b), ruleOf(b))
	// An eviction lowers disruptionsAllowed at once, and the count of healthy pods only later.
	case b.Status.CurrentHealthy > b.Status.DesiredHealthy:
		health += " before the last eviction"
	}
	return fmt.Sprintf("PodDisruptionBudget %s allows 0 disruptions (%s); wait for its other pods, add a replica or set a deadline", nameOf(b), health)
}

func statusCurrent(b *policyv1.PodDisruptionBudget) bool {
	return b.Status.ObservedGeneration >= b.Generation
}

func allowsUnreadyEviction(b *policyv1.PodDisruptionBudget) bool {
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

// forbiddingSurge returns a budget that allows no disruption at all, or that a second Ready pod would not satisfy.
func (bs budgets) forbiddingSurge() budgets {
	for i, b := range bs {
		if !statusCurrent(b) || allowsNoneAtAnySize(b) || b.Status.CurrentHealthy < b.Status.DesiredHealthy {
			return bs[i : i+1]
		}
	}
	return nil
}

// Refusals returns the budget blockers of an automatic removal: the evictions that budgets would refuse now,
// and the surges that would only get around a budget.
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
	return p.Treatment == Evict && p.budgets.predict(p.object) == denied
}
