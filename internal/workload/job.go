package workload

import (
	"fmt"
	"slices"
	"strconv"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
)

// defaultBackoffLimit is the API server's.
const defaultBackoffLimit = 6

func podsWantedBy(job *batchv1.Job) int32 {
	ended := slices.ContainsFunc(job.Status.Conditions, func(c batchv1.JobCondition) bool {
		return c.Status == corev1.ConditionTrue && c.Type != batchv1.JobSuspended
	})
	parallelism := ptr.Deref(job.Spec.Parallelism, 1)
	switch {
	case ended || ptr.Deref(job.Spec.Suspend, false):
		return 0
	case job.Spec.Completions != nil:
		return max(0, min(parallelism, *job.Spec.Completions-job.Status.Succeeded))
	case job.Status.Succeeded > 0:
		return 0 // the pods that run may finish, but none is started
	}
	return parallelism
}

// whyEvictionFails says how evicting the pod, as one of so many, would cost the Job its work for good; "" if it would not.
func whyEvictionFails(job *batchv1.Job, pod *corev1.Pod, evicted int) string {
	if job.Spec.Completions == nil && job.Status.Succeeded > 0 {
		return "another of its pods has succeeded, so it would start no replacement"
	}
	switch actionOnEviction(job.Spec.PodFailurePolicy) {
	case batchv1.PodFailurePolicyActionIgnore:
		return ""
	case batchv1.PodFailurePolicyActionFailJob, batchv1.PodFailurePolicyActionFailIndex:
		return "its podFailurePolicy could fail it on an eviction"
	default:
	}
	failed := int(job.Status.Failed)
	if uncounted := job.Status.UncountedTerminatedPods; uncounted != nil {
		failed += len(uncounted.Failed)
	}
	if limit := ptr.Deref(job.Spec.BackoffLimit, defaultBackoffLimit); failed+evicted > int(limit) {
		return fmt.Sprintf("an eviction counts as a failure, and would exceed its backoffLimit of %d", limit)
	}
	ofIndex, _ := strconv.Atoi(pod.Annotations[batchv1.JobIndexFailureCountAnnotation]) // a first try may have none
	if limit := job.Spec.BackoffLimitPerIndex; limit != nil && ofIndex >= int(*limit) {
		return fmt.Sprintf("an eviction counts as a failure, and would exceed its backoffLimitPerIndex of %d", *limit)
	}
	return ""
}

// actionOnEviction is the worst that the rules might do. An evicted pod is sure to have the condition DisruptionTarget,
// and is likely to exit with the code for SIGTERM or SIGKILL.
func actionOnEviction(policy *batchv1.PodFailurePolicy) batchv1.PodFailurePolicyAction {
	counted := false
	for _, rule := range ptr.Deref(policy, batchv1.PodFailurePolicy{}).Rules {
		sure := slices.ContainsFunc(rule.OnPodConditions, func(c batchv1.PodFailurePolicyOnPodConditionsPattern) bool {
			return c.Type == corev1.DisruptionTarget && c.Status != corev1.ConditionFalse
		})
		likely := rule.OnExitCodes != nil && slices.ContainsFunc([]int32{137, 143}, func(code int32) bool {
			return slices.Contains(rule.OnExitCodes.Values, code) == (rule.OnExitCodes.Operator == batchv1.PodFailurePolicyOnExitCodesOpIn)
		})
		switch {
		case !sure && !likely:
		case rule.Action == batchv1.PodFailurePolicyActionFailJob || rule.Action == batchv1.PodFailurePolicyActionFailIndex:
			return rule.Action
		case sure && !counted:
			return rule.Action
		case sure:
			return batchv1.PodFailurePolicyActionCount
		case rule.Action == batchv1.PodFailurePolicyActionCount:
			counted = true
		}
	}
	return batchv1.PodFailurePolicyActionCount
}
