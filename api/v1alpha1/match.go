package v1alpha1

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"
)

// otherTerminators are the domains of Karpenter's and of Gardener's finalizers.
var otherTerminators = []string{"karpenter.sh", "machine.sapcloud.io"}

// PolicyFor returns the policy that manages the node, or nil if none does.
func PolicyFor(node *corev1.Node, policies []TerminationPolicy) *TerminationPolicy {
	if WhyUnmanaged(node) != "" {
		return nil
	}
	var best *TerminationPolicy
	for i := range policies {
		if p := &policies[i]; p.Matches(node) && (best == nil || p.outranks(best)) {
			best = p
		}
	}
	return best
}

// WhyUnmanaged says what keeps the node out of every policy, or returns "" if nothing does.
func WhyUnmanaged(node *corev1.Node) string {
	if ReadSwitch(node.Annotations, AnnotationUnmanaged).Protects() {
		return "it has the annotation " + AnnotationUnmanaged
	}
	if ReadSwitch(node.Labels, AnnotationUnmanaged).Protects() {
		return "it has the label " + AnnotationUnmanaged
	}
	for _, finalizer := range node.Finalizers {
		domain, _, _ := strings.Cut(finalizer, "/")
		if slices.ContainsFunc(otherTerminators, func(d string) bool { return strings.HasSuffix("."+domain, "."+d) }) {
			return "another terminator owns it, by the finalizer " + finalizer
		}
	}
	return ""
}

// Matches reports whether the policy picks the node. A policy that is being deleted, or that has
// no valid Selector, picks none.
func (p *TerminationPolicy) Matches(node *corev1.Node) bool {
	selector, err := p.Selector()
	if err != nil || p.DeletionTimestamp != nil || !selector.Matches(labels.Set(node.Labels)) {
		return false
	}
	roles := controlPlaneRoles(node)
	requirements, _ := selector.Requirements()
	return len(roles) == 0 || slices.ContainsFunc(requirements, func(r labels.Requirement) bool { return asksFor(r, roles) })
}

// Selector returns the policy's node selector, or the reason why the policy can manage no node.
func (p *TerminationPolicy) Selector() (labels.Selector, error) {
	if problems := validation.IsValidLabelValue(p.Name); len(problems) > 0 {
		return nil, fmt.Errorf("metadata.name does not fit in a label: %s", strings.Join(problems, "; "))
	}
	selector, err := p.Spec.NodeSelector.parse()
	if err != nil {
		return nil, fmt.Errorf("spec.nodeSelector: %w", err)
	}
	return selector, nil
}

func (p *TerminationPolicy) outranks(other *TerminationPolicy) bool {
	if p.Spec.Priority != other.Spec.Priority {
		return p.Spec.Priority > other.Spec.Priority
	}
	return p.Name < other.Name
}
