package policystatus

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/internal/text"
	"github.com/sundown-dev/sundown/internal/trigger"
	"github.com/sundown-dev/sundown/provider"
)

// statusOf counts the policy's nodes, and says whether it is Ready.
func statusOf(policy *v1alpha1.TerminationPolicy, nodes []corev1.Node, providers provider.Set) v1alpha1.TerminationPolicyStatus {
	status := v1alpha1.TerminationPolicyStatus{ObservedGeneration: policy.Generation, Conditions: policy.Status.DeepCopy().Conditions}
	counts := map[v1alpha1.Phase]*int32{
		v1alpha1.PhaseUnderutilized: &status.Underutilized, v1alpha1.PhaseTerminable: &status.Terminable,
		v1alpha1.PhaseDraining: &status.Draining, v1alpha1.PhaseDrained: &status.Drained, v1alpha1.PhaseTerminated: &status.Terminated,
	}
	for i := range nodes {
		status.Nodes++
		if count := counts[v1alpha1.PhaseOf(&nodes[i])]; count != nil {
			*count++
		}
		if v1alpha1.BlockedBy(&nodes[i]) != "" {
			status.Blocked++
		}
	}

	ready := metav1.Condition{Type: v1alpha1.ConditionReady, Status: metav1.ConditionTrue, Reason: "Ready", ObservedGeneration: policy.Generation}
	if reason, err := problemWith(policy, providers); err != nil {
		ready.Status, ready.Reason, ready.Message = metav1.ConditionFalse, reason, text.Clip(text.Line(err.Error()), 1024)
	}
	meta.SetStatusCondition(&status.Conditions, ready)
	return status
}

// problemWith finds the mistakes that a schema cannot.
func problemWith(policy *v1alpha1.TerminationPolicy, providers provider.Set) (reason string, err error) {
	if _, err := providers.Get(policy.Spec.Provider); err != nil {
		return v1alpha1.ReasonProviderNotConfigured, err
	}
	if _, err := policy.Selector(); err != nil {
		return "InvalidSelector", err
	}
	if underutilized := policy.Spec.Underutilized; underutilized != nil {
		if _, err := underutilized.Schedule(); err != nil {
			return "InvalidWindow", err
		}
	}
	for i := range policy.Spec.Triggers {
		if err := trigger.Problem(&policy.Spec.Triggers[i]); err != nil {
			return "InvalidTrigger", err
		}
	}
	return "", nil
}
