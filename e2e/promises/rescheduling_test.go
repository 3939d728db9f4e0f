package promises

import (
	"encoding/json"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/hack/localcluster"
)

// scaleDown is a draft in which each step has the next revision, and comes a second after the last.
type scaleDown struct {
	*draft
	now int
}

// judgeScaleDown is judge for steps that end in a commit.
func judgeScaleDown(t *testing.T, records map[string]func(*scaleDown) (evidence string)) {
	drafts := map[string]func(*draft) string{}
	for name, build := range records {
		drafts[name] = func(d *draft) string {
			d.node().Labels[v1alpha1.LabelReason] = string(v1alpha1.ReasonUnderutilized)
			s := &scaleDown{draft: d, now: 1}
			evidence := build(s)
			s.commit()
			return evidence
		}
	}
	judge(t, Rescheduling, drafts)
}

func next[T client.Object](s *scaleDown, obj T, gone bool) State[T] {
	s.now++
	obj.SetResourceVersion(strconv.Itoa(s.now))
	return State[T]{Object: obj, Revision: uint64(s.now), Gone: gone, Seen: second(s.now)}
}

func put[T client.Object](s *scaleDown, histories *[]History[T], obj T, gone bool) {
	i := slices.IndexFunc(*histories, func(h History[T]) bool { return h[0].Object.GetName() == obj.GetName() })
	if i < 0 {
		i, *histories = len(*histories), append(*histories, nil)
	}
	(*histories)[i] = append((*histories)[i], next(s, obj, gone))
}

func (s *scaleDown) editNode(edit func(*corev1.Node)) {
	node := s.node().DeepCopy()
	edit(node)
	s.Nodes[0].History = append(s.Nodes[0].History, next(s, node, false))
}

// begin starts the removal that the commit will end. Whatever came before is from an earlier one.
func (s *scaleDown) begin() {
	s.editNode(func(*corev1.Node) {})
	s.editState(func(state *v1alpha1.State) { state.Removal.At = second(s.now) })
}

func (s *scaleDown) commit() {
	committed := s.node().DeepCopy()
	require.NoError(s.t, v1alpha1.WriteCommit(committed, &v1alpha1.Commit{At: second(s.now), Provider: v1alpha1.ProviderHTTP}))
	annotations, err := json.Marshal(committed.Annotations)
	require.NoError(s.t, err)
	s.patch(s.now, `"annotations":`+string(annotations))
	s.editNode(func(node *corev1.Node) { node.Annotations = committed.Annotations })
}

// owned names an object. A controller's name is its kind.
func owned(name, controller string) metav1.ObjectMeta {
	meta := metav1.ObjectMeta{Namespace: "shop", Name: name, UID: types.UID(name)}
	if controller != "" {
		meta.OwnerReferences = []metav1.OwnerReference{{Kind: controller, Name: "web", UID: types.UID(controller), Controller: new(true)}}
	}
	return meta
}

func (s *scaleDown) workload(obj client.Object) { put(s, &s.Workloads, obj, false) }

func (s *scaleDown) replicaSet(name string, replicas int32) {
	s.workload(&appsv1.ReplicaSet{ObjectMeta: owned(name, "Deployment"), Spec: appsv1.ReplicaSetSpec{Replicas: &replicas}})
}

func (s *scaleDown) deployment(replicas int32) {
	s.workload(&appsv1.Deployment{ObjectMeta: owned("Deployment", ""), Spec: appsv1.DeploymentSpec{Replicas: &replicas}})
	s.replicaSet("ReplicaSet", replicas)
}

// run adds or changes a pod.
func (s *scaleDown) run(name, controller, node string, ready corev1.ConditionStatus) *corev1.Pod {
	pod := &corev1.Pod{
		ObjectMeta: owned(name, controller),
		Spec:       corev1.PodSpec{NodeName: node},
		Status:     corev1.PodStatus{Phase: corev1.PodRunning, Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: ready}}},
	}
	put(s, &s.Pods, pod, false)
	return pod
}

func (s *scaleDown) delete(pod *corev1.Pod) { put(s, &s.Pods, pod.DeepCopy(), true) }

func (s *scaleDown) evict(pod *corev1.Pod) {
	s.send(s.now, localcluster.Request{
		Verb: "create", Resource: "pods", Subresource: "eviction", Namespace: pod.Namespace, Name: pod.Name,
		Body: json.RawMessage(`{"deleteOptions":{"preconditions":{"uid":"` + string(pod.UID) + `"}}}`),
	})
	s.delete(pod)
}

// displace runs a pod on the node, begins the removal and evicts the pod.
func (s *scaleDown) displace(controller string) {
	pod := s.run("old", controller, "n", ready)
	s.begin()
	s.evict(pod)
}

const ready, unready = corev1.ConditionTrue, corev1.ConditionFalse

func TestADeploymentAtTheCommitOfAScaleDown(t *testing.T) {
	const short = "while Deployment web had 0 pods Ready, and 1 before the eviction of pod shop/old"
	after := func(want string, steps func(*scaleDown)) func(*scaleDown) string {
		return func(s *scaleDown) string {
			s.deployment(1)
			s.displace("ReplicaSet")
			steps(s)
			return want
		}
	}
	replace := func(s *scaleDown, status corev1.ConditionStatus) *corev1.Pod {
		return s.run("new", "ReplicaSet", "other", status)
	}
	judgeScaleDown(t, map[string]func(*scaleDown) string{
		"no replacement":         after(short, func(*scaleDown) {}),
		"an unready replacement": after(short, func(s *scaleDown) { replace(s, unready) }),
		"a Ready replacement":    after(innocent, func(s *scaleDown) { replace(s, ready) }),
		"another workload's pod": after(short, func(s *scaleDown) { s.run("new", "StatefulSet", "other", ready) }),
		"one that failed again":  after(short, func(s *scaleDown) { replace(s, ready); replace(s, unready); s.now += 5 }),
		"one that just failed":   after(innocent, func(s *scaleDown) { replace(s, ready); replace(s, unready) }),
		"one that was deleted":   after(innocent, func(s *scaleDown) { s.delete(replace(s, ready)); s.now += 5 }),
		"scaled to nothing":      after(innocent, func(s *scaleDown) { s.deployment(0) }),
		"rolled":                 after(innocent, func(s *scaleDown) { s.replicaSet("next", 1); s.run("new", "next", "other", ready) }),
		"about to be rolled":     after(short, func(s *scaleDown) { s.replicaSet("next", 1); s.run("new", "next", "other", unready) }),
		"deleted": after(innocent, func(s *scaleDown) {
			put[client.Object](s, &s.Workloads, &appsv1.Deployment{ObjectMeta: owned("Deployment", "")}, true)
		}),
		"a request by then": after(innocent, func(s *scaleDown) {
			s.editNode(func(node *corev1.Node) { node.Labels[v1alpha1.LabelReason] = string(v1alpha1.ReasonRequested) })
		}),
		"evicted by an earlier removal": after(innocent, (*scaleDown).begin),
		"deleted by someone else": func(s *scaleDown) string {
			s.deployment(1)
			pod := s.run("old", "ReplicaSet", "n", ready)
			s.begin()
			s.delete(pod)
			return innocent
		},
		"unready before too": func(s *scaleDown) string {
			s.deployment(1)
			pod := s.run("old", "ReplicaSet", "n", unready)
			s.begin()
			s.evict(pod)
			replace(s, unready)
			return innocent
		},
		"scaled down, and still short": func(s *scaleDown) string {
			s.deployment(3)
			s.run("second", "ReplicaSet", "other", ready)
			third := s.run("third", "ReplicaSet", "other", ready)
			s.displace("ReplicaSet")
			s.delete(third)
			s.deployment(2)
			return "had 1 pods Ready, and 3 before"
		},
	})
}

func TestOtherWorkloadsAtTheCommitOfAScaleDown(t *testing.T) {
	statefulSet := func(status corev1.ConditionStatus, want string) func(*scaleDown) string {
		return func(s *scaleDown) string {
			s.workload(&appsv1.StatefulSet{ObjectMeta: owned("StatefulSet", "")})
			s.displace("StatefulSet")
			s.run("old", "StatefulSet", "other", status).UID = "the same name"
			return want
		}
	}
	job := func(want string, steps func(*scaleDown)) func(*scaleDown) string {
		return func(s *scaleDown) string {
			s.workload(&batchv1.Job{ObjectMeta: owned("Job", ""), Spec: batchv1.JobSpec{Completions: new(int32(1))}})
			s.displace("Job")
			steps(s)
			return want
		}
	}
	judgeScaleDown(t, map[string]func(*scaleDown) string{
		"a StatefulSet that is back":  statefulSet(ready, innocent),
		"a StatefulSet that is not":   statefulSet(unready, "StatefulSet web had 0 pods Ready"),
		"a Job that has yet to retry": job("Job web had 0 pods Ready", func(*scaleDown) {}),
		"a Job that is done":          job(innocent, func(s *scaleDown) { s.run("new", "Job", "other", unready).Status.Phase = corev1.PodSucceeded }),
		"a Job that is suspended": job(innocent, func(s *scaleDown) {
			s.workload(&batchv1.Job{ObjectMeta: owned("Job", ""), Spec: batchv1.JobSpec{Suspend: new(true)}})
		}),
		"another kind, with no replacement": func(s *scaleDown) string { s.displace("Cluster"); return innocent },
		"another kind, with a Ready one": func(s *scaleDown) string {
			s.displace("Cluster")
			s.run("new", "Cluster", "other", ready)
			return innocent
		},
		"another kind, with an unready one": func(s *scaleDown) string {
			s.displace("Cluster")
			s.run("new", "Cluster", "other", unready)
			return "Cluster web had 0 pods Ready"
		},
		"a DaemonSet": func(s *scaleDown) string {
			s.displace("DaemonSet")
			s.run("new", "DaemonSet", "n", unready)
			return innocent
		},
	})
}

func TestTheLastReadyReplicaInAScaleDown(t *testing.T) {
	const none = "evicted pod shop/second, which left Deployment web with none of its 2 replicas Ready"
	between := func(want string, steps func(*scaleDown)) func(*scaleDown) string {
		return func(s *scaleDown) string {
			s.deployment(2)
			second := s.run("second", "ReplicaSet", "n", ready)
			s.displace("ReplicaSet")
			steps(s)
			s.evict(second)
			s.run("new", "ReplicaSet", "other", ready)
			s.run("newer", "ReplicaSet", "other", ready)
			return want
		}
	}
	judgeScaleDown(t, map[string]func(*scaleDown) string{
		"both at once":                between(none, func(*scaleDown) {}),
		"while the first is starting": between(none, func(s *scaleDown) { s.run("new", "ReplicaSet", "other", unready) }),
		"in turn":                     between(innocent, func(s *scaleDown) { s.run("new", "ReplicaSet", "other", ready) }),
		"once only one is wanted":     between(innocent, func(s *scaleDown) { s.deployment(1) }),
		"once someone asked it to go": between(innocent, func(s *scaleDown) {
			s.editNode(func(node *corev1.Node) { node.Labels[v1alpha1.LabelReason] = string(v1alpha1.ReasonRequested) })
		}),
	})
}
