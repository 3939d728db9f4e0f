package health

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sundown-dev/sundown/api/v1alpha1"
)

// ReleasesAfter is how long the brake stays on once few enough nodes are unhealthy. Nodes come back from an outage
// one by one, and the last of them must not be taken for broken.
const ReleasesAfter = 5 * time.Minute

// Tally counts a policy's nodes by class.
type Tally [Unhealthy + 1]int

// Count goes by the policies' selectors and not by the nodes' labels, which a new policy has yet to write.
func Count(now time.Time, policy *v1alpha1.TerminationPolicy, policies []v1alpha1.TerminationPolicy, nodes []corev1.Node) (tally Tally) {
	for i := range nodes {
		if manager := v1alpha1.PolicyFor(&nodes[i], policies); manager != nil && manager.Name == policy.Name {
			state, _ := v1alpha1.ReadState(&nodes[i]) // an unreadable record excuses nothing
			tally[Of(now, &nodes[i], state, policy)]++
		}
	}
	return tally
}

// Allowed returns how many of the nodes may be unhealthy.
func (t Tally) Allowed(policy *v1alpha1.TerminationPolicy) int {
	return policy.Spec.UnhealthyLimit(t[Healthy] + t[Unhealthy])
}

// Brake returns the policy's brake as it is now, given what it last was. It is nil while it is off.
func (t Tally) Brake(now time.Time, policy *v1alpha1.TerminationPolicy, last *v1alpha1.Brake) *v1alpha1.Brake {
	brake := &v1alpha1.Brake{
		Since: metav1.NewTime(now.Truncate(time.Second)), Unhealthy: int32(t[Unhealthy]), Allowed: int32(t.Allowed(policy)), MaxUnhealthy: policy.Spec.MaxUnhealthy.String(),
	}
	wasOn := last != nil && (last.Until == nil || now.Before(last.Until.Time))
	switch {
	case !policy.Spec.RemovesAutomatically():
		return nil
	case brake.Unhealthy > brake.Allowed:
		if wasOn {
			brake.Since = last.Since
		}
		return brake
	case !wasOn, last.MaxUnhealthy != brake.MaxUnhealthy && last.Unhealthy <= brake.Allowed:
		return nil
	case last.Until != nil:
		return last
	}
	releasing := *last
	// A status holds whole seconds, so round up.
	releasing.Until = new(metav1.NewTime(now.Add(ReleasesAfter + time.Second).Truncate(time.Second)))
	return &releasing
}
