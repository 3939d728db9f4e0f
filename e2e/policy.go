package e2e

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/sundown-dev/sundown/api/v1alpha1"
)

// PolicyOption edits a policy's spec.
type PolicyOption = func(*v1alpha1.TerminationPolicySpec)

// Priority sets a policy's priority.
func Priority(priority int32) PolicyOption {
	return func(spec *v1alpha1.TerminationPolicySpec) { spec.Priority = priority }
}

// Policy creates a further policy that selects the test's pool and does not pace it. Start its name with c.Name, to keep it unique.
func (c *Cluster) Policy(name string, opts ...PolicyOption) *v1alpha1.TerminationPolicy {
	c.t.Helper()
	policy := policyNamed(name)
	policy.Spec.NodeSelector = v1alpha1.MatchLabels(c.pool())
	policy.Spec.MaxConcurrent = new(intstr.FromString("100%"))
	apply(&policy.Spec, opts)
	return Create(c, policy)
}

// EditPolicy changes the test's own policy. The controller learns of it a moment later.
func (c *Cluster) EditPolicy(opts ...PolicyOption) {
	c.t.Helper()
	Edit(c, policyNamed(c.Name), func(policy *v1alpha1.TerminationPolicy) { apply(&policy.Spec, opts) })
}

func policyNamed(name string) *v1alpha1.TerminationPolicy {
	return &v1alpha1.TerminationPolicy{ObjectMeta: metav1.ObjectMeta{Name: name}}
}

func apply[T any](target T, opts []func(T)) T {
	for _, opt := range opts {
		opt(target)
	}
	return target
}
