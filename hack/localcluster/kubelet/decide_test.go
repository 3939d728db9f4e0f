package kubelet

import (
	"cmp"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestDecide(t *testing.T) {
	var (
		pending   = state{phase: corev1.PodPending}
		unready   = state{phase: corev1.PodRunning}
		ready     = state{phase: corev1.PodRunning, ready: true}
		succeeded = state{phase: corev1.PodSucceeded}
		failed    = state{phase: corev1.PodFailed}
	)
	// Each pod was first seen, and deleted if it has a grace, 2 s ago.
	for name, test := range map[string]struct {
		from       state
		key, value string
		grace      *int64
		finalizers []string
		dead       bool
		want       decision
	}{
		"starts at once":               {from: pending, want: decision{state: ready}},
		"starts slowly":                {from: pending, key: StartAfter, value: "5s", want: decision{state: unready, wake: 3 * time.Second}},
		"has started":                  {from: unready, key: StartAfter, value: "2s", want: decision{state: ready}},
		"ignores a bad duration":       {from: pending, key: StartAfter, value: "soon", want: decision{state: ready}},
		"turns unready":                {key: Unready, value: "true", want: decision{state: unready}},
		"exits":                        {key: Exit, value: "Succeeded", want: decision{state: succeeded}},
		"stays finished":               {from: failed, want: decision{state: failed}},
		"stops at once":                {grace: new(int64(30)), want: decision{state: ready, remove: true}},
		"is ready while it stops":      {grace: new(int64(30)), key: StopAfter, value: "5s", want: decision{state: ready, wake: 3 * time.Second}},
		"gets no more than its grace":  {grace: new(int64(3)), key: StopAfter, value: "1h", want: decision{state: ready, wake: time.Second}},
		"ends behind a finalizer":      {grace: new(int64(30)), finalizers: []string{"a/b"}, want: decision{state: failed, remove: true}},
		"is deleted only once":         {from: failed, grace: new(int64(0)), finalizers: []string{"a/b"}, want: decision{state: failed}},
		"is deleted again if it stays": {grace: new(int64(0)), want: decision{state: ready, remove: true}},
		"never starts on a dead node":  {from: pending, dead: true, want: decision{state: pending}},
		"never leaves from a dead one": {grace: new(int64(1)), dead: true, want: decision{state: unready}},
	} {
		t.Run(name, func(t *testing.T) {
			then := metav1.Now()
			pod := podWith(&corev1.Pod{}, cmp.Or(test.from, ready), then)
			pod.Annotations, pod.Finalizers = map[string]string{test.key: test.value}, test.finalizers
			if test.grace != nil {
				pod.DeletionTimestamp, pod.DeletionGracePeriodSeconds = &then, test.grace
			}
			got := decide(then.Add(2*time.Second), pod, test.dead, clocks{started: then.Time, terminating: then.Time})
			require.Equal(t, test.want, got)
		})
	}
}

func TestNodeDiesAndRevives(t *testing.T) {
	now := metav1.Now()
	node := &corev1.Node{}
	node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionFalse}}
	require.Nil(t, nodeUpdate(node, now), "someone else's condition is left alone")

	node.Annotations = map[string]string{Dead: "true"}
	node = nodeUpdate(node, now)
	require.Equal(t, corev1.ConditionUnknown, node.Status.Conditions[0].Status)
	require.Nil(t, nodeUpdate(node, now))

	node.Annotations = nil
	require.Equal(t, corev1.ConditionTrue, nodeUpdate(node, now).Status.Conditions[0].Status)
}
