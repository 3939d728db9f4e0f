package workload_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/internal/workload"
)

func assertSays(t *testing.T, want, got, name string) {
	t.Helper()
	if want == "" {
		assert.Empty(t, got, name)
	}
	assert.Contains(t, got, want, name)
}

func TestAJobKeepsItsNodeIfAnEvictionWouldFailIt(t *testing.T) {
	type rule = batchv1.PodFailurePolicyRule
	onDisruption := func(action batchv1.PodFailurePolicyAction) rule {
		return rule{Action: action, OnPodConditions: []batchv1.PodFailurePolicyOnPodConditionsPattern{{Type: corev1.DisruptionTarget}}}
	}
	failsOn := func(operator batchv1.PodFailurePolicyOnExitCodesOperator, code int32) rule {
		return rule{Action: "FailJob", OnExitCodes: &batchv1.PodFailurePolicyOnExitCodesRequirement{Operator: operator, Values: []int32{code}}}
	}
	limit := func(n int32, rules ...rule) batchv1.JobSpec {
		return batchv1.JobSpec{BackoffLimit: &n, PodFailurePolicy: &batchv1.PodFailurePolicy{Rules: rules}}
	}
	for name, tc := range map[string]struct {
		spec   batchv1.JobSpec
		status batchv1.JobStatus
		want   string
	}{
		"the defaults":             {},
		"a try for each pod":       {spec: limit(2)},
		"a try for only one":       {spec: limit(1), want: "backoffLimit of 1"},
		"tries used up":            {status: batchv1.JobStatus{Failed: 5}, want: "backoffLimit of 6"},
		"evictions are ignored":    {spec: limit(0, onDisruption("Ignore"))},
		"evictions fail it":        {spec: limit(9, onDisruption("FailJob")), want: "podFailurePolicy"},
		"another code fails it":    {spec: limit(9, failsOn("In", 42))},
		"all but a code fail it":   {spec: limit(9, failsOn("NotIn", 42)), want: "podFailurePolicy"},
		"ignored before it fails":  {spec: limit(0, onDisruption("Ignore"), failsOn("In", 143))},
		"fails before it ignores":  {spec: limit(9, failsOn("In", 143), onDisruption("Ignore")), want: "podFailurePolicy"},
		"no try left for an index": {spec: batchv1.JobSpec{BackoffLimitPerIndex: new(int32(0))}, want: "backoffLimitPerIndex of 0"},
		"a work queue has ended":   {status: batchv1.JobStatus{Succeeded: 1}, want: "no replacement"},
	} {
		all := objects{&batchv1.Job{ObjectMeta: meta("report"), Spec: tc.spec, Status: tc.status}, pod("a", here, ofJob), pod("b", here, ofJob)}
		assertSays(t, tc.want, messages(workload.Losses(read(t, v1alpha1.PhaseUnderutilized, nil, all))), name)
	}
}

func TestAWorkloadThatIsShortOfReadyPodsKeepsItsNode(t *testing.T) {
	first := pod("db-0", here, ofDB)
	for name, tc := range map[string]struct {
		all  objects
		want string
	}{
		"one replica":        {db(1, 1, first), ""},
		"all Ready":          {db(3, 3, first), ""},
		"the last Ready":     {db(3, 1, first), "only Ready pod of statefulset shop/db"},
		"another not Ready":  {db(3, 2, first), "might not replace it"},
		"this one not Ready": {db(2, 1, pod("db-0", here, ofDB, unready)), ""},
	} {
		assertSays(t, tc.want, messages(workload.Outages(read(t, v1alpha1.PhaseUnderutilized, nil, tc.all))), name)
	}
}

func TestASecondReadyPodOfAnUnknownOwnerIsFoundAmongMany(t *testing.T) {
	all := objects{pod("a", here, ofOperator)}
	for i := range 100 {
		all = append(all, pod(fmt.Sprintf("b-%d", i), "elsewhere", ofOperator, unready))
	}
	outages := func(all objects) string {
		return messages(workload.Outages(read(t, v1alpha1.PhaseUnderutilized, nil, all)))
	}
	assert.Contains(t, outages(all), "only Ready pod of queue shop/orders")
	assert.Empty(t, outages(slices.Concat(all, objects{pod("c", "elsewhere", ofOperator)})))
}
