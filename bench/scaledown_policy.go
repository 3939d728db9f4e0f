package main

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sundown-dev/sundown/api/v1alpha1"
)

// markOnly marks nodes and removes none, so that a cluster can fill before a measurement starts.
// Once terminateAfter is set, neither a node's age nor minNodes answers in place of the fit check.
func markOnly(belowPercent int32) *v1alpha1.UnderutilizedSpec {
	return &v1alpha1.UnderutilizedSpec{BelowPercent: &belowPercent, MinNodeAge: "0s", MinNodes: new(int32(0))}
}

// scaleDownOn makes the marked nodes due at once.
func scaleDownOn(spec *v1alpha1.TerminationPolicySpec) { spec.Underutilized.TerminateAfter = "1s" }

func scaleDownOff(spec *v1alpha1.TerminationPolicySpec) { spec.Underutilized.TerminateAfter = "" }

func (l *benchCluster) editPolicy(ctx context.Context, name string, edit func(*v1alpha1.TerminationPolicySpec)) error {
	policy := &v1alpha1.TerminationPolicy{}
	if err := l.Client.Get(ctx, client.ObjectKey{Name: name}, policy); err != nil {
		return err
	}
	before := policy.DeepCopy()
	edit(&policy.Spec)
	return l.Client.Patch(ctx, policy, client.MergeFrom(before))
}
