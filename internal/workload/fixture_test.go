package workload_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/drain"
	"github.com/sundown-dev/sundown/internal/workload"
)

// here is the node in question.
const here = "here"

var drainStarted = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)

type objects = []client.Object

func meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: "shop", Name: name, UID: types.UID(name)}
}

// owner refers to the object that meta names.
func owner(apiVersion, kind, name string) []metav1.OwnerReference {
	return []metav1.OwnerReference{{APIVersion: apiVersion, Kind: kind, Name: name, UID: types.UID(name), Controller: new(true)}}
}

var (
	ofWeb      = owner("apps/v1", "ReplicaSet", "web-1")
	ofNewerWeb = owner("apps/v1", "ReplicaSet", "web-2")
	ofDB       = owner("apps/v1", "StatefulSet", "db")
	ofJob      = owner("batch/v1", "Job", "report")
	ofOperator = owner("example.com/v1", "Queue", "orders")
)

// web is a Deployment with two ReplicaSets.
func web(replicas int32, pods ...client.Object) objects {
	all := objects{&appsv1.Deployment{ObjectMeta: meta("web"), Spec: appsv1.DeploymentSpec{Replicas: &replicas}}}
	for _, name := range []string{"web-1", "web-2"} {
		set := &appsv1.ReplicaSet{ObjectMeta: meta(name)}
		set.OwnerReferences, all = owner("apps/v1", "Deployment", "web"), append(all, set)
	}
	return append(all, pods...)
}

func db(replicas, ready int32, pods ...client.Object) objects {
	return append(pods, &appsv1.StatefulSet{
		ObjectMeta: meta("db"), Spec: appsv1.StatefulSetSpec{Replicas: &replicas}, Status: appsv1.StatefulSetStatus{ReadyReplicas: ready},
	})
}

// pod is Ready, unless an edit says otherwise.
func pod(name, node string, owners []metav1.OwnerReference, edits ...func(*corev1.Pod)) *corev1.Pod {
	p := &corev1.Pod{ObjectMeta: meta(name), Spec: corev1.PodSpec{NodeName: node}, Status: corev1.PodStatus{
		Phase: corev1.PodRunning, Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}},
	}}
	p.OwnerReferences = owners
	for _, edit := range edits {
		edit(p)
	}
	return p
}

func unready(p *corev1.Pod)     { p.Status.Conditions = nil }
func replacement(p *corev1.Pod) { p.CreationTimestamp = metav1.NewTime(drainStarted) }
func terminating(p *corev1.Pod) {
	p.DeletionTimestamp, p.Finalizers = new(metav1.NewTime(drainStarted)), []string{"example.com/wait"}
}

func unschedulable(p *corev1.Pod) {
	p.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodScheduled, Reason: corev1.PodReasonUnschedulable, Message: "Insufficient cpu"}}
}

func read(t *testing.T, phase v1alpha1.Phase, displaced *v1alpha1.Displaced, all objects) []*workload.Workload {
	t.Helper()
	controller := func(o client.Object) []string {
		if c := metav1.GetControllerOf(o); c != nil {
			return []string{string(c.UID)}
		}
		return nil
	}
	snapshot := &drain.Snapshot{Node: &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: here, Labels: map[string]string{v1alpha1.LabelPhase: string(phase)}}}}
	builder := fake.NewClientBuilder().WithInterceptorFuncs(interceptor.Funcs{List: listWithinLimit}).
		WithIndex(&corev1.Pod{}, workload.ControllerField, controller).WithIndex(&appsv1.ReplicaSet{}, workload.ControllerField, controller).
		WithIndex(&corev1.Node{}, workload.NotBackField, func(client.Object) []string { return nil })
	for _, o := range all {
		if p, isPod := o.(*corev1.Pod); isPod && p.Spec.NodeName == here {
			snapshot.Pods = append(snapshot.Pods, *p)
		}
		builder.WithRuntimeObjects(o.DeepCopyObject())
	}
	workloads, err := workload.Read(t.Context(), builder.Build(), snapshot, displaced)
	require.NoError(t, err)
	return workloads
}

// listWithinLimit cuts a list of pods short as a cache does. The fake client ignores a limit.
func listWithinLimit(ctx context.Context, c client.WithWatch, list client.ObjectList, options ...client.ListOption) error {
	err := c.List(ctx, list, options...)
	limit := int(new(client.ListOptions).ApplyOptions(options).Limit)
	if pods, arePods := list.(*corev1.PodList); arePods && limit > 0 {
		pods.Items = pods.Items[:min(limit, len(pods.Items))]
	}
	return err
}

// messages joins them, so that a test can look for a part.
func messages(blockers []drain.Blocker) (all string) {
	for _, b := range blockers {
		all += b.Message + "\n"
	}
	return all
}
