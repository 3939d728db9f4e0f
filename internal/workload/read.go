package workload

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/drain"
	"github.com/sundown-dev/sundown/internal/surge"
)

// ControllerField selects pods and ReplicaSets by the UID of their controller. A cache needs indexes of this name.
const ControllerField = "controller"

const podsSampled = 8

var (
	deploymentKind  = schema.GroupKind{Group: appsv1.GroupName, Kind: "Deployment"}
	replicaSetKind  = schema.GroupKind{Group: appsv1.GroupName, Kind: "ReplicaSet"}
	statefulSetKind = schema.GroupKind{Group: appsv1.GroupName, Kind: "StatefulSet"}
	jobKind         = schema.GroupKind{Group: batchv1.GroupName, Kind: "Job"}
)

// Workload is the owner of some pods, as it is now.
type Workload struct {
	v1alpha1.WorkloadReference
	// Here are its pods on the node in question that have to move, the terminating ones included.
	Here []*corev1.Pod

	// pods are all its pods. They are read only during a drain, or if it has no status to go by.
	pods []corev1.Pod
	// wants is how many pods it wants; nil if that is not known.
	wants *int
	// ready is how many are Ready, by its status if it has one.
	ready int
	// refusal quotes the API server, if it refuses to create one.
	refusal string
	// ordered is set if it creates a pod only while all the earlier ones are Ready.
	ordered bool
	// minReady is how long it may then wait before it creates the next.
	minReady time.Duration
	// leftShortBy are the nodes whose scale-down it has not come back from. They are read only before a drain.
	leftShortBy []string
	job         *batchv1.Job
}

func (w *Workload) String() string {
	return fmt.Sprintf("%s %s/%s", strings.ToLower(w.Kind), w.Namespace, w.Name)
}

func (w *Workload) kind() schema.GroupKind { return schema.GroupKind{Group: w.Group, Kind: w.Kind} }

// Read returns the owners of the snapshot's pods that have to move, and those that the removal has displaced.
// The reader must be a cache. It need not have StatefulSets or Jobs.
func Read(ctx context.Context, reader client.Reader, s *drain.Snapshot, displaced *v1alpha1.Displaced) ([]*Workload, error) {
	var all []*Workload
	add := func(reference v1alpha1.WorkloadReference) *Workload {
		if i := slices.IndexFunc(all, func(w *Workload) bool { return w.UID == reference.UID }); i >= 0 {
			return all[i]
		}
		all = append(all, &Workload{WorkloadReference: reference})
		return all[len(all)-1]
	}
	for _, recorded := range ptr.Deref(displaced, v1alpha1.Displaced{}).Workloads {
		add(recorded.WorkloadReference)
	}
	for i := range s.Pods {
		if pod := &s.Pods[i]; drain.Moves(pod) && metav1.GetControllerOfNoCopy(pod) != nil {
			owner, err := Of(ctx, reader, pod)
			if err != nil {
				return nil, fmt.Errorf("read the owner of pod %s/%s: %w", pod.Namespace, pod.Name, err)
			}
			w := add(referenceTo(owner))
			w.Here = append(w.Here, pod)
		}
	}
	for _, w := range all {
		err := w.readOwner(ctx, reader)
		switch {
		case err != nil:
		case v1alpha1.PhaseOf(s.Node).Disruptive():
			err = w.readPods(ctx, reader)
		case w.wants == nil:
			err = w.samplePods(ctx, reader)
		case w.ready < *w.wants:
			err = w.readLeftShortBy(ctx, reader)
		}
		if err != nil {
			return nil, fmt.Errorf("read %s: %w", w, err)
		}
	}
	return all, nil
}

// Of returns the workload that a pod belongs to, or the pod itself if it has no controller.
// It looks past a ReplicaSet, since a rollout moves a workload from one to another.
func Of(ctx context.Context, reader client.Reader, pod *corev1.Pod) (corev1.ObjectReference, error) {
	if metav1.GetControllerOfNoCopy(pod) == nil {
		return corev1.ObjectReference{APIVersion: "v1", Kind: "Pod", Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID}, nil
	}
	direct := controllerOf(pod)
	if direct.GroupVersionKind().GroupKind() != replicaSetKind {
		return direct, nil
	}
	var set appsv1.ReplicaSet
	if found, err := (&Workload{WorkloadReference: referenceTo(direct)}).get(ctx, reader, &set); !found || metav1.GetControllerOfNoCopy(&set) == nil {
		return direct, err
	}
	return controllerOf(&set), nil
}

func controllerOf(object metav1.Object) corev1.ObjectReference {
	owner := metav1.GetControllerOfNoCopy(object)
	return corev1.ObjectReference{APIVersion: owner.APIVersion, Kind: owner.Kind, Namespace: object.GetNamespace(), Name: owner.Name, UID: owner.UID}
}

func referenceTo(owner corev1.ObjectReference) v1alpha1.WorkloadReference {
	return v1alpha1.WorkloadReference{Group: owner.GroupVersionKind().Group, Kind: owner.Kind, Namespace: owner.Namespace, Name: owner.Name, UID: owner.UID}
}

// get reads the owner itself. One that has been deleted wants no pods, and of one that Sundown may not read nothing is known.
func (w *Workload) get(ctx context.Context, reader client.Reader, into client.Object) (found bool, err error) {
	err = reader.Get(ctx, client.ObjectKey{Namespace: w.Namespace, Name: w.Name}, into)
	var notCached *cache.ErrResourceNotCached
	if errors.As(err, &notCached) {
		return false, nil
	}
	if found = err == nil && into.GetUID() == w.UID && into.GetDeletionTimestamp() == nil; !found {
		w.wants = new(0)
	}
	return found, client.IgnoreNotFound(err)
}

func (w *Workload) readOwner(ctx context.Context, reader client.Reader) (err error) {
	var found bool
	counts := func(replicas *int32, ready int32) { w.wants, w.ready = new(int(ptr.Deref(replicas, 1))), int(ready) }
	switch w.kind() {
	case deploymentKind:
		var d appsv1.Deployment
		if found, err = w.get(ctx, reader, &d); found {
			counts(d.Spec.Replicas, d.Status.ReadyReplicas)
			w.refusal = surge.PodRefusal(&d)
		}
	case replicaSetKind:
		var set appsv1.ReplicaSet
		if found, err = w.get(ctx, reader, &set); found {
			w.addReplicaSet(&set)
		}
	case statefulSetKind:
		var set appsv1.StatefulSet
		if found, err = w.get(ctx, reader, &set); found {
			counts(set.Spec.Replicas, set.Status.ReadyReplicas)
			w.ordered = set.Spec.PodManagementPolicy != appsv1.ParallelPodManagement
			w.minReady = time.Duration(set.Spec.MinReadySeconds) * time.Second
		}
	case jobKind:
		var job batchv1.Job
		if found, err = w.get(ctx, reader, &job); found {
			counts(new(podsWantedBy(&job)), ptr.Deref(job.Status.Ready, 0))
			w.job = &job
		}
	default:
		var sets []appsv1.ReplicaSet
		sets, err = w.replicaSets(ctx, reader)
		for i := range sets {
			w.addReplicaSet(&sets[i])
		}
	}
	return err
}

func (w *Workload) addReplicaSet(set *appsv1.ReplicaSet) {
	w.wants, w.ready = new(ptr.Deref(w.wants, 0)+int(ptr.Deref(set.Spec.Replicas, 1))), w.ready+int(set.Status.ReadyReplicas)
	for _, c := range set.Status.Conditions {
		if c.Type == appsv1.ReplicaSetReplicaFailure && c.Status == corev1.ConditionTrue {
			w.refusal = surge.Quote(c.Message)
		}
	}
}

func (w *Workload) replicaSets(ctx context.Context, reader client.Reader) ([]appsv1.ReplicaSet, error) {
	var sets appsv1.ReplicaSetList
	err := reader.List(ctx, &sets, client.MatchingFields{ControllerField: string(w.UID)})
	return sets.Items, err
}

// samplePods reads more and more pods until two are Ready. Before a drain that is enough to know, and every due node
// asks it of an owner that may have thousands.
func (w *Workload) samplePods(ctx context.Context, reader client.Reader) error {
	for limit := podsSampled; ; limit *= podsSampled {
		if err := w.readPods(ctx, reader, client.Limit(limit)); err != nil || w.ready >= 2 || len(w.pods) < limit {
			return err
		}
	}
}

func (w *Workload) readPods(ctx context.Context, reader client.Reader, limit ...client.ListOption) error {
	sets, err := w.replicaSets(ctx, reader)
	controllers := []string{string(w.UID)}
	w.pods = nil
	for i := range sets {
		controllers = append(controllers, string(sets[i].UID))
	}
	for _, uid := range controllers {
		var pods corev1.PodList
		err = errors.Join(err, reader.List(ctx, &pods, append(limit, client.MatchingFields{ControllerField: uid})...))
		w.pods = append(w.pods, pods.Items...)
	}
	_, w.ready = w.count()
	return err
}

// count leaves out the pods that are terminating or have finished.
func (w *Workload) count() (placed, ready int) {
	for i := range w.pods {
		if pod := &w.pods[i]; live(pod) && pod.Spec.NodeName != "" {
			if placed++; drain.Ready(pod) {
				ready++
			}
		}
	}
	return placed, ready
}

func live(pod *corev1.Pod) bool { return pod.DeletionTimestamp == nil && !drain.Finished(pod) }
