package decide_test

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"pgregory.net/rapid"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/controllers/decide"
	"github.com/sundown-dev/sundown/drain"
	"github.com/sundown-dev/sundown/provider"
	"github.com/sundown-dev/sundown/statemachine"
)

const (
	settle   = 250 * time.Millisecond
	podGrace = 30 * time.Second
)

// world is one node and all that surrounds it: the API server, a kubelet, a provider and a clock.
type world struct {
	t   *rapid.T
	now time.Time

	// node is the stored Node, nil once deleted. Neither it nor a pod is ever edited in place.
	node     *corev1.Node
	pods     []corev1.Pod
	policy   *v1alpha1.TerminationPolicy
	version  int
	sealedAt time.Time
	// original is the Node as its operators have left it.
	original *corev1.Node

	budgetAllows                             bool
	noSlot, noRoom, localData, deleteRefused bool

	machine provider.State
	fault   fault
	// reportedGone is set once a provider has said so.
	reportedGone bool

	cachedNode *corev1.Node
	cachedPods []corev1.Pod
	memory     *memory
	inFlight   []flight
	wakeAt     time.Time

	// seen counts transitions, across worlds.
	seen map[statemachine.Event]int
}

type fault string

const (
	healthy          fault = "healthy"
	failing          fault = "failing"
	losesReplies     fault = "loses replies"
	refusesAll       fault = "refuses every call"
	refusesTerminate fault = "refuses to terminate"
)

type podKind string

const (
	plainPod     podKind = "plain"
	budgetedPod  podKind = "budgeted"
	daemonPod    podKind = "daemon"
	protectedPod podKind = "protected"
	tolerantPod  podKind = "tolerant"
	finishedPod  podKind = "finished"
)

var podKinds = []podKind{plainPod, budgetedPod, daemonPod, protectedPod, tolerantPod, finishedPod}

func pick[T comparable](w *world, label string, choices ...T) T {
	return rapid.SampledFrom(choices).Draw(w.t, label)
}

func newWorld(t *rapid.T, seen map[statemachine.Event]int) *world {
	w := &world{t: t, now: time.Date(2030, 1, 2, 3, 4, 5, 0, time.UTC), machine: provider.Running, fault: healthy, seen: seen}
	node := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{
			Name: "worker", UID: "worker-uid", CreationTimestamp: metav1.NewTime(w.now.Add(-time.Hour)),
			Labels: map[string]string{"pool": "a"}, Annotations: map[string]string{"owner": "shop"},
		},
		Spec: corev1.NodeSpec{
			ProviderID: "test://worker", Unschedulable: pick(w, "cordoned", false, true),
			Taints: []corev1.Taint{{Key: "dedicated", Effect: corev1.TaintEffectPreferNoSchedule}},
		},
		Status: corev1.NodeStatus{
			Allocatable: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("4")},
			Conditions:  []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
		},
	}
	set(node.Labels, corev1.LabelNodeExcludeBalancers, pick(w, "excluded", "", "true", "false"))
	set(node.Annotations, v1alpha1.AnnotationScaleDownDisabled, pick(w, "scale-down-disabled", "", "true", "false"))
	w.original = node.DeepCopy()
	w.store(node)
	for range pick(w, "pods", 0, 1, 2, 3) {
		w.addPod()
	}
	w.editPolicy()
	w.catchUp()
	return w
}

// set removes the key if the value is empty.
func set(values map[string]string, key, value string) {
	if values[key] = value; value == "" {
		delete(values, key)
	}
}

func (w *world) store(node *corev1.Node) {
	w.version++
	node.ResourceVersion = strconv.Itoa(w.version)
	if v1alpha1.Sealed(node) && !v1alpha1.Sealed(w.node) {
		w.sealedAt = w.now
	}
	if w.node = node; node.DeletionTimestamp != nil && len(node.Finalizers) == 0 {
		w.removeNode()
	}
}

func (w *world) removeNode() {
	w.checkNodeMayGo()
	w.node = nil
}

func (w *world) edit(change func(*corev1.Node)) {
	node := w.node.DeepCopy()
	change(node)
	w.store(node)
}

func (w *world) state() v1alpha1.State {
	state, err := v1alpha1.ReadState(w.node)
	w.must(err == nil, "the stored state is unreadable: %v", err)
	return state
}

// addPod gets past the cordon, as a late bind does, and past a seal that has not settled.
func (w *world) addPod() {
	if v1alpha1.Sealed(w.node) && !w.now.Before(w.sealedAt.Add(settle)) {
		return
	}
	kind := pick(w, "pod", podKinds...)
	w.version++
	name := fmt.Sprint(kind, "-", w.version)
	pod := corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: "shop", Name: name, UID: types.UID(name), CreationTimestamp: metav1.NewTime(w.now.Truncate(time.Second)),
			Labels:          map[string]string{"kind": string(kind)},
			OwnerReferences: []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "ReplicaSet", Name: "web", Controller: new(true)}},
		},
		Spec: corev1.PodSpec{
			NodeName: w.node.Name, TerminationGracePeriodSeconds: new(int64(podGrace.Seconds())),
			Containers: []corev1.Container{{Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("1")}}}},
		},
		Status: corev1.PodStatus{Phase: corev1.PodRunning, Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}},
	}
	switch kind {
	case daemonPod:
		pod.OwnerReferences[0].Kind = "DaemonSet"
	case protectedPod:
		pod.Annotations = map[string]string{v1alpha1.AnnotationDoNotDisrupt: "true"}
	case tolerantPod:
		pod.Spec.Tolerations = []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
	case finishedPod:
		pod.Status.Phase = corev1.PodSucceeded
	default:
	}
	w.pods = append(slices.Clone(w.pods), pod)
}

func kindOf(pod corev1.Pod) podKind { return podKind(pod.Labels["kind"]) }

// removePods reports whether there were any.
func (w *world) removePods(which func(corev1.Pod) bool) bool {
	before := len(w.pods)
	w.pods = slices.DeleteFunc(slices.Clone(w.pods), which)
	return len(w.pods) < before
}

func (w *world) stopPods() bool {
	return w.removePods(func(pod corev1.Pod) bool { return pod.DeletionTimestamp != nil })
}

func (w *world) budget() policyv1.PodDisruptionBudget {
	budget := policyv1.PodDisruptionBudget{
		ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "db", UID: "db-uid", ResourceVersion: strconv.FormatBool(w.budgetAllows)},
		Spec:       policyv1.PodDisruptionBudgetSpec{Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"kind": string(budgetedPod)}}},
		Status:     policyv1.PodDisruptionBudgetStatus{ExpectedPods: 2, CurrentHealthy: 1, DesiredHealthy: 1},
	}
	if w.budgetAllows {
		budget.Status.CurrentHealthy, budget.Status.DisruptionsAllowed = 2, 1
	}
	return budget
}

// move is the API server's answer to an eviction or a pod's delete.
func (w *world) move(move drain.Move) drain.Outcome {
	i := slices.IndexFunc(w.pods, func(pod corev1.Pod) bool { return pod.UID == move.UID })
	if i < 0 {
		return drain.Accepted
	}
	pod, grace := w.pods[i], podGrace
	w.checkMove(move, pod)
	if move.GraceSeconds > 0 {
		grace = time.Duration(move.GraceSeconds) * time.Second
	}
	if move.Action == drain.ActionEvict && kindOf(pod) == budgetedPod && pod.DeletionTimestamp == nil {
		if !w.budgetAllows {
			return drain.RefusedByBudget
		}
		w.budgetAllows = false
	}
	if end := w.now.Add(grace).Truncate(time.Second); pod.DeletionTimestamp == nil || end.Before(pod.DeletionTimestamp.Time) {
		pod.DeletionTimestamp, pod.DeletionGracePeriodSeconds = &metav1.Time{Time: end}, new(int64(grace.Seconds()))
		w.pods = slices.Clone(w.pods)
		w.pods[i] = pod
	}
	return drain.Accepted
}

// callProvider is the provider's answer to a call that has reached it.
func (w *world) callProvider(call decide.Call) (provider.State, error) {
	terminate := call.Errand == decide.TerminateMachine
	switch {
	case !call.Provider.Terminates() && terminate:
		return provider.Gone, nil
	case !call.Provider.Terminates():
		return provider.Running, nil
	case call.Machine.SystemUUID != w.node.Status.NodeInfo.SystemUUID:
		return provider.Gone, nil // it is about a machine that another has replaced
	case w.fault == failing:
		return "", errProvider
	case w.machine == provider.Running && (w.fault == refusesAll || (w.fault == refusesTerminate && terminate)):
		return "", &provider.Refusal{Message: "the machine is protected"}
	case w.machine == provider.Running && terminate:
		w.checkTerminate(call)
		w.machine = provider.Terminating
	}
	if w.fault == losesReplies {
		return "", errProvider
	}
	w.reportedGone = w.reportedGone || w.machine == provider.Gone
	return w.machine, nil
}

// finishMachine reports whether the machine was on its way.
func (w *world) finishMachine() bool {
	going := w.machine == provider.Terminating
	if going {
		w.machine = provider.Gone
	}
	return going
}

// advance moves the clock. No call outlasts its timeout.
func (w *world) advance(by time.Duration) {
	for len(w.inFlight) > 0 && w.now.Add(by).Sub(w.inFlight[0].sent) >= provider.CallTimeout {
		w.land(0)
	}
	w.now = w.now.Add(by)
}
