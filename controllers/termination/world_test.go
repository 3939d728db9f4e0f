package termination

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"pgregory.net/rapid"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/provider"
	"github.com/sundown-dev/sundown/statemachine"
)

const (
	settle   = 250 * time.Millisecond
	podGrace = 30 * time.Second
)

// world is a small cluster around the real reconciler. It runs in a synctest bubble, so its clock is fake.
// Stored objects are replaced and never edited, since the cache shares them.
type world struct {
	t *rapid.T

	workers []*worker
	// policy is nil once deleted.
	policy  *v1alpha1.TerminationPolicy
	budget  *policyv1.PodDisruptionBudget
	version int

	maxSealed int
	cache     informers
	leader    *leader
	// first is the worker that is reconciled first.
	first int

	// mu guards what the reconciler's goroutines touch: inFlight, the cache, the leader, and each worker's node.
	mu       sync.Mutex
	inFlight []*request
	// ended releases the goroutines that still wait for an answer when the test ends.
	ended context.Context

	seen *coverage
}

// coverage counts what the histories have reached, across worlds.
type coverage struct {
	transitions map[statemachine.Event]int
	// waitsForSlot and waitsForScaleDown count the times that one node had to wait for another.
	waitsForSlot, waitsForScaleDown int
}

// worker is one node, with its pods and its machine.
type worker struct {
	*world
	name string

	// node is the stored Node, nil once deleted.
	node     *corev1.Node
	pods     []*corev1.Pod
	sealedAt time.Time
	// original is the Node as its operators have left it.
	original *corev1.Node
	// volume is nil unless the machine holds local data.
	volume        *corev1.PersistentVolume
	deleteRefused bool

	machine provider.State
	fault   fault
	// reportedGone is set once a provider has said so.
	reportedGone bool

	// admission describes the start of the node's latest drain.
	admission admission
}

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

// inWorld runs the story in a new world.
func inWorld(t *rapid.T, seen *coverage, story func(*world)) {
	rapid.SyncTest(t, func(t *rapid.T) {
		ended, end := context.WithCancel(context.Background())
		defer end()
		w := &world{t: t, seen: seen, ended: ended}
		defer w.logIfFailed()
		w.maxSealed = pick(w, "max-sealed", 10, 1)
		for i := range pick(w, "nodes", 2, 3, 4) {
			w.addWorker(fmt.Sprint("worker-", i))
		}
		w.setBudget(false)
		w.editPolicy()
		w.startLeader()
		w.catchUp()
		story(w)
	})
}

func (w *world) logIfFailed() {
	if !w.t.Failed() {
		return
	}
	for _, n := range w.remaining() {
		w.t.Logf("%s at %s: machine %s, %d pods\nlabels: %v\nannotations: %v", n.name, time.Now().UTC(), n.machine, len(n.pods), n.node.Labels, n.node.Annotations)
	}
}

func readyNode(name, cpu string) *corev1.Node {
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{
			Name: name, UID: types.UID(name + "-uid"), CreationTimestamp: metav1.NewTime(time.Now().Add(-time.Hour)),
			Labels: map[string]string{corev1.LabelHostname: name}, Annotations: map[string]string{"owner": "shop"},
		},
		Spec: corev1.NodeSpec{ProviderID: "test://" + name},
		Status: corev1.NodeStatus{
			Allocatable: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(cpu), corev1.ResourcePods: resource.MustParse("110")},
			Conditions:  []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
		},
	}
}

func (w *world) addWorker(name string) {
	n := &worker{world: w, name: name, machine: provider.Running, fault: healthy}
	w.workers = append(w.workers, n)
	node := readyNode(name, "4")
	node.Spec.Unschedulable = pick(w, "cordoned", false, true)
	node.Spec.Taints = []corev1.Taint{{Key: "dedicated", Effect: corev1.TaintEffectPreferNoSchedule}}
	set(node.Labels, corev1.LabelNodeExcludeBalancers, pick(w, "excluded", "", "true", "false"))
	set(node.Annotations, v1alpha1.AnnotationScaleDownDisabled, pick(w, "scale-down-disabled", "", "true", "false"))
	n.original = node.DeepCopy()
	n.store(node)
	for range pick(w, "pods", 0, 1, 2, 3) {
		n.addPod(pick(w, "pod", podKinds...))
	}
}

// remaining returns the workers whose Node still exists.
func (w *world) remaining() []*worker {
	return slices.DeleteFunc(slices.Clone(w.workers), func(n *worker) bool { return n.node == nil })
}

// worker returns nil for a name that is no worker's.
func (w *world) worker(name string) *worker {
	if i := slices.IndexFunc(w.workers, func(n *worker) bool { return n.name == name }); i >= 0 {
		return w.workers[i]
	}
	return nil
}

// set removes the key if the value is empty.
func set(values map[string]string, key, value string) {
	if values[key] = value; value == "" {
		delete(values, key)
	}
}

func (w *world) nextVersion() string {
	w.version++
	return strconv.Itoa(w.version)
}

func (n *worker) store(node *corev1.Node) {
	node.ResourceVersion = n.nextVersion()
	if v1alpha1.Sealed(node) && !v1alpha1.Sealed(n.node) {
		n.sealedAt = time.Now()
	}
	if n.setNode(node); node.DeletionTimestamp != nil && len(node.Finalizers) == 0 {
		n.removeNode()
	}
}

func (n *worker) setNode(node *corev1.Node) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.node = node
}

func (n *worker) removeNode() {
	n.checkNodeMayGo()
	n.setNode(nil)
	n.pods, n.volume = nil, nil
}

func (n *worker) edit(change func(*corev1.Node)) {
	node := n.node.DeepCopy()
	change(node)
	n.store(node)
}

func (n *worker) state() v1alpha1.State {
	state, err := v1alpha1.ReadState(n.node)
	require.NoError(n.t, err, "the stored state is unreadable")
	return state
}

func (n *worker) commit() *v1alpha1.Commit {
	commit, err := v1alpha1.ReadCommit(n.node)
	require.NoError(n.t, err, "the stored commit is unreadable")
	return commit
}

func (n *worker) annotated(key string) bool { return n.node.Annotations[key] != "" }

// addPod gets past the cordon, as a late bind does, and past a seal that has not settled.
func (n *worker) addPod(kind podKind) {
	if v1alpha1.Sealed(n.node) && time.Since(n.sealedAt) >= settle {
		return
	}
	version := n.nextVersion()
	name := string(kind) + "-" + version
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: "shop", Name: name, UID: types.UID(name), ResourceVersion: version, CreationTimestamp: metav1.NewTime(time.Now().Truncate(time.Second)),
			Labels:          map[string]string{"kind": string(kind)},
			OwnerReferences: []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "ReplicaSet", Name: "web", Controller: new(true)}},
		},
		Spec: corev1.PodSpec{
			NodeName: n.name, TerminationGracePeriodSeconds: new(int64(podGrace.Seconds())), SchedulerName: corev1.DefaultSchedulerName,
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
	n.pods = append(n.pods, pod)
}

func kindOf(pod *corev1.Pod) podKind { return podKind(pod.Labels["kind"]) }

func hasToMove(pod *corev1.Pod) bool { return kindOf(pod) != daemonPod && kindOf(pod) != finishedPod }

// stuck pods have been Terminating for so long that no drain waits for them.
func stuck(pod *corev1.Pod) bool {
	return pod.DeletionTimestamp != nil && time.Since(pod.DeletionTimestamp.Time) >= v1alpha1.DefaultStuckAfter
}

// removePods reports whether there were any.
func (n *worker) removePods(which func(*corev1.Pod) bool) bool {
	before := len(n.pods)
	n.pods = slices.DeleteFunc(n.pods, which)
	return len(n.pods) < before
}

func (n *worker) stopPods() bool {
	return n.removePods(func(pod *corev1.Pod) bool { return pod.DeletionTimestamp != nil })
}

func (w *world) budgetAllows() bool { return w.budget.Status.DisruptionsAllowed > 0 }

// setBudget stores the one PodDisruptionBudget, which the budgeted pods of all nodes share.
func (w *world) setBudget(allows bool) {
	w.budget = &policyv1.PodDisruptionBudget{
		ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "db", UID: "db-uid", ResourceVersion: w.nextVersion()},
		Spec:       policyv1.PodDisruptionBudgetSpec{Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"kind": string(budgetedPod)}}},
		Status:     policyv1.PodDisruptionBudgetStatus{ExpectedPods: 2, CurrentHealthy: 1, DesiredHealthy: 1},
	}
	if allows {
		w.budget.Status.CurrentHealthy, w.budget.Status.DisruptionsAllowed = 2, 1
	}
}

func (n *worker) setLocalData(present bool) {
	if n.volume = nil; !present {
		return
	}
	here := corev1.NodeSelectorRequirement{Key: corev1.LabelHostname, Operator: corev1.NodeSelectorOpIn, Values: []string{n.name}}
	n.volume = &corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{Name: n.name + "-data", ResourceVersion: n.nextVersion()},
		Spec: corev1.PersistentVolumeSpec{
			ClaimRef: &corev1.ObjectReference{Namespace: "shop", Name: n.name + "-data"},
			NodeAffinity: &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{
				NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: []corev1.NodeSelectorRequirement{here}}},
			}},
		},
		Status: corev1.PersistentVolumeStatus{Phase: corev1.VolumeBound},
	}
}

// changePolicy does nothing if there is no policy.
func (w *world) changePolicy(change func(*v1alpha1.TerminationPolicySpec)) {
	if w.policy != nil {
		policy := w.policy.DeepCopy()
		change(&policy.Spec)
		w.storePolicy(policy)
	}
}

func (w *world) storePolicy(policy *v1alpha1.TerminationPolicy) {
	policy.ResourceVersion = w.nextVersion()
	policy.Generation = int64(w.version)
	w.policy = policy
}
