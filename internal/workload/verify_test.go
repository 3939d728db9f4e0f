package workload_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/internal/workload"
)

// draining stores the record between looks, as the controller does.
type draining struct {
	t       *testing.T
	removal v1alpha1.Removal
}

func startDrain(t *testing.T, before objects) (*draining, workload.Progress) {
	d := &draining{t, v1alpha1.Removal{DrainStarted: drainStarted}}
	return d, d.after(0, before)
}

func (d *draining) after(elapsed time.Duration, now objects) workload.Progress {
	p := workload.Verify(drainStarted.Add(elapsed), read(d.t, v1alpha1.PhaseDraining, d.removal.Displaced, now), &d.removal)
	d.removal.Displaced = &v1alpha1.Displaced{Workloads: p.Record}
	return p
}

func TestAWorkloadIsBackOrItsDrainWaitsOrFails(t *testing.T) {
	oneWeb, other := web(1, pod("old", here, ofWeb)), pod("other", "there", ofWeb)
	twoWeb := web(2, pod("old", here, ofWeb), other)
	refusing := func(pods ...*corev1.Pod) objects {
		all := web(1)
		all[0] = &appsv1.Deployment{ObjectMeta: meta("web"), Status: appsv1.DeploymentStatus{Conditions: []appsv1.DeploymentCondition{
			{Type: appsv1.DeploymentReplicaFailure, Status: corev1.ConditionTrue, Reason: "FailedCreate", Message: "exceeded quota"},
		}}}
		for _, p := range pods {
			all = append(all, p)
		}
		return all
	}
	waiting, stuck := pod("waiting", "", ofWeb, unschedulable), pod("stuck", "there", ofNewerWeb, unready)
	nominated := func(p *corev1.Pod) { p.Status.NominatedNodeName = "there" }
	job := &batchv1.Job{ObjectMeta: meta("report")}
	finishedJob := &batchv1.Job{ObjectMeta: meta("report"), Status: batchv1.JobStatus{Succeeded: 1}}
	const back, waits, fails = "is back", "waits", "fails"

	for name, tc := range map[string]struct {
		before, after objects
		want, says    string
	}{
		"replaced":                   {oneWeb, web(1, pod("new", "there", ofWeb, replacement)), back, ""},
		"replaced by a rollout":      {oneWeb, web(1, pod("new", "there", ofNewerWeb, replacement)), back, ""},
		"scaled down":                {twoWeb, web(1, other), back, ""},
		"scaled up":                  {oneWeb, web(2, other, pod("more", "there", ofWeb, replacement, unready)), back, ""},
		"scaled up, with no room":    {oneWeb, web(2, other, pod("more", "", ofWeb, replacement, unschedulable)), fails, "Insufficient cpu"},
		"short of room before":       {web(2, pod("old", here, ofWeb), waiting), web(2, pod("new", "there", ofWeb, replacement), waiting), back, ""},
		"a surge has no room":        {oneWeb, web(1, pod("old", here, ofWeb), pod("new", "", ofNewerWeb, replacement, unschedulable)), fails, "Insufficient cpu"},
		"no room in a stuck rollout": {web(1, pod("old", here, ofWeb), stuck), web(1, stuck, pod("new", "", ofWeb, replacement, unschedulable)), fails, "shop/new"},
		"a Recreate rollout":         {twoWeb, web(2, pod("other", "there", ofWeb, terminating)), waits, "has not created"},
		"another ordinal is Ready": {
			db(1, 1, pod("db-0", here, ofDB)), db(2, 1, pod("db-0", "there", ofDB, replacement, unready), pod("db-1", "there", ofDB, replacement)), waits, "shop/db-0",
		},
		"its ordinal is not wanted": {db(2, 2, pod("db-0", "there", ofDB), pod("db-1", here, ofDB)), db(1, 1, pod("db-0", "there", ofDB)), back, ""},
		"deleted":                   {oneWeb, nil, back, ""},
		"not Ready before":          {web(1, pod("old", here, ofWeb, unready)), web(1, pod("new", "there", ofWeb, unready)), back, ""},
		"starting":                  {oneWeb, web(1, pod("new", "there", ofWeb, replacement, unready)), waits, "shop/new is on node there but not Ready"},
		"preempting":                {oneWeb, web(1, pod("new", "", ofWeb, replacement, unschedulable, nominated)), waits, "shop/new is Pending"},
		"another replica fails":     {twoWeb, web(2, pod("new", "there", ofWeb, replacement), pod("other", "there", ofWeb, unready)), waits, "shop/other"},
		"unschedulable":             {oneWeb, web(1, pod("new", "", ofWeb, replacement, unschedulable)), fails, "Insufficient cpu"},
		"never Ready, no node":      {web(1, pod("old", here, ofWeb, unready)), web(1, pod("new", "", ofWeb, replacement, unschedulable)), fails, "Pending"},
		"refused":                   {oneWeb, refusing(), fails, "exceeded quota"},
		"refused during a grace":    {oneWeb, refusing(pod("old", here, ofWeb, terminating)), waits, "exceeded quota"},
		"not created":               {db(1, 1, pod("db-0", here, ofDB)), db(1, 0), fails, "statefulset shop/db: it has not created"},
		"a long grace":              {db(1, 1, pod("db-0", here, ofDB)), db(1, 0, pod("db-0", here, ofDB, terminating)), waits, ""},
		"a Job backs off":           {objects{job, pod("old", here, ofJob)}, objects{job}, waits, "job shop/report"},
		"a Job has finished":        {objects{job, pod("old", here, ofJob)}, objects{finishedJob}, back, ""},
		"an operator replaces":      {objects{pod("old", here, ofOperator)}, objects{pod("new", "there", ofOperator, replacement)}, back, ""},
		"an operator does not":      {objects{pod("old", here, ofOperator)}, nil, back, ""},
		"an operator's has no node": {
			objects{pod("old", here, ofOperator)}, objects{pod("new", "", ofOperator, replacement, unschedulable)}, fails, "queue shop/orders",
		},
	} {
		t.Run(name, func(t *testing.T) {
			d, _ := startDrain(t, tc.before)
			first := d.after(time.Second, tc.after)
			require.Empty(t, first.Failure, "a first try may fail")
			last := d.after(time.Hour, tc.after)
			assert.Equal(t, tc.want == back, last.Back)
			assert.Equal(t, tc.want == fails, last.Failure != "", last.Failure)
			assert.Contains(t, messages(last.Blockers), tc.says)
			if tc.want == fails {
				assert.WithinRange(t, first.WakeAt, drainStarted.Add(2*time.Second), drainStarted.Add(time.Minute))
			}
		})
	}
}

func TestAStatefulSetGetsItsMinReadySecondsToCreateTheNextPod(t *testing.T) {
	d, _ := startDrain(t, db(1, 1, pod("db-0", here, ofDB)))
	waiting := objects{&appsv1.StatefulSet{ObjectMeta: meta("db"), Spec: appsv1.StatefulSetSpec{MinReadySeconds: 45}}}
	d.after(time.Second, waiting)
	require.Empty(t, d.after(time.Minute, waiting).Failure)
	assert.NotEmpty(t, d.after(2*time.Minute, waiting).Failure)
}

func TestReplicasLeaveInTurn(t *testing.T) {
	a, b := pod("a", here, ofWeb), pod("b", here, ofWeb)
	d, first := startDrain(t, web(2, b, a))
	require.Equal(t, []types.UID{"b"}, first.NotYet.UnsortedList())

	starting := d.after(time.Second, web(2, b, pod("c", "there", ofWeb, replacement, unready)))
	require.Equal(t, []types.UID{"b"}, starting.NotYet.UnsortedList())
	assert.Empty(t, d.after(2*time.Second, web(2, b, pod("c", "there", ofWeb, replacement))).NotYet)
}

func TestTheOnlyReadyPodOfSeveralIsNotEvicted(t *testing.T) {
	for name, all := range map[string]objects{
		"a Deployment":     web(2, pod("a", here, ofWeb), pod("b", "there", ofWeb, unready)),
		"an unknown owner": {pod("a", here, ofOperator), pod("b", "there", ofOperator, unready)},
	} {
		_, p := startDrain(t, all)
		assert.True(t, p.NotYet.Has("a"), name)
		assert.Contains(t, messages(p.Blockers), "only Ready pod", name)
	}
}

func TestAnOperatorThatWasDisplacedGetsTimeToComeBack(t *testing.T) {
	d, _ := startDrain(t, web(1, pod("operator", here, ofWeb), pod("old", here, ofOperator)))
	starting, running := web(1, pod("new", "there", ofWeb, replacement, unready)), web(1, pod("new", "there", ofWeb, replacement))
	d.after(time.Second, starting)
	d.after(time.Minute, starting)
	require.False(t, d.after(2*time.Minute, running).Back)
	assert.True(t, d.after(3*time.Minute, running).Back)
}
