package stories_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/drain"
	"github.com/sundown-dev/sundown/e2e"
	"github.com/sundown-dev/sundown/placement"
)

const (
	// seedsVariable replaces the seeds, as in SUNDOWN_SCALEDOWN_SEEDS=7,8,9. A seed fixes the nodes and
	// the workloads, but not the scheduler's choices.
	seedsVariable = "SUNDOWN_SCALEDOWN_SEEDS"
	defaultSeeds  = "1,2,3"
	// scaleDownBelow is high, so that nodes go until there is hardly any room left.
	scaleDownBelow = 80
	// randomTrait is the label that some nodes have and some pods select, and the taint that some tolerate.
	randomTrait = "e2e.test/trait"
)

func TestScaleDownOfARandomClusterStrandsNoPod(t *testing.T) {
	t.Parallel()
	seeds := os.Getenv(seedsVariable)
	if seeds == "" {
		seeds = defaultSeeds
	}
	for word := range strings.SplitSeq(seeds, ",") {
		seed, err := strconv.ParseUint(strings.TrimSpace(word), 10, 64)
		require.NoError(t, err, "%s takes whole numbers, separated by commas", seedsVariable)
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			c := e2e.New(t)
			t.Logf("to repeat this, set %s=%d", seedsVariable, seed)
			world := newRandomCluster(t, c, rand.New(rand.NewPCG(seed, 0)))
			before := world.read()
			require.NotEmpty(t, world.plainlyRemovable(before), "the cluster starts with a node that can go")

			c.EditPolicy(removesIdle(func(u *v1alpha1.UnderutilizedSpec) { u.BelowPercent = new(int32(scaleDownBelow)) }))

			after := world.awaitRest()
			for workload, replicas := range world.replicas {
				if replicas > 1 {
					require.Positive(t, fewestReady(t, c, workload, replicas), "%s had none of its %d replicas Ready", workload.GetName(), replicas)
				}
				if world.immovable[workload.GetName()] != "" {
					for _, pod := range c.Pods(workload) {
						require.True(t, slices.ContainsFunc(before.Pods, func(p corev1.Pod) bool { return p.UID == pod.UID }), "%s was moved", workload.GetName())
					}
				}
			}
			require.Empty(t, world.plainlyRemovable(after), "these nodes could have gone")
			t.Logf("%d pods went from %d nodes to %d", len(after.Pods), len(before.Nodes), len(after.Nodes))
			for _, node := range after.Nodes {
				t.Log(node.Name, v1alpha1.PhaseOf(&node).Describe(), node.Annotations[v1alpha1.AnnotationDetail])
			}
		})
	}
}

// randomCluster is a pool of 8-core nodes, and workloads that all run.
type randomCluster struct {
	t *testing.T
	c *e2e.Cluster
	// replicas is how many pods each workload had running before scale-down.
	replicas map[client.Object]int
	// immovable are the workloads that keep their nodes, with the cause that those show.
	immovable map[string]v1alpha1.Cause
	// entangled are the workloads whose place depends on other pods, beyond the room that those take.
	entangled sets.Set[string]
}

func newRandomCluster(t *testing.T, c *e2e.Cluster, r *rand.Rand) *randomCluster {
	w := &randomCluster{t: t, c: c, replicas: map[client.Object]int{}, immovable: map[string]v1alpha1.Cause{}, entangled: sets.New[string]()}
	for range 8 {
		c.Node(randomNode(r))
	}
	for range 8 {
		w.addRandomWorkload(r)
	}
	// Whatever the seed, some node plainly can go: this one's pod fits on the next.
	c.Node(e2e.NodeLabel(randomTrait, "spare"))
	w.addReplicas("Deployment", 1, func(pod *corev1.Pod) { pod.Spec.NodeSelector[randomTrait] = "spare" })
	c.Node(e2e.NodeLabel(randomTrait, "spare"))
	return w
}

func randomNode(r *rand.Rand) e2e.NodeOption {
	return func(node *corev1.Node) {
		e2e.NodeLabel(corev1.LabelTopologyZone, fmt.Sprint("zone-", r.IntN(3)))(node)
		if r.IntN(2) == 0 {
			e2e.NodeLabel(randomTrait, "fast")(node)
		}
		if r.IntN(4) == 0 {
			node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: randomTrait, Effect: corev1.TaintEffectNoSchedule})
		}
	}
}

func (w *randomCluster) randomPod(r *rand.Rand) e2e.PodOption {
	return func(pod *corev1.Pod) {
		wantsCores(fmt.Sprint(500*(1+r.IntN(5)), "m"))(pod)
		if r.IntN(4) == 0 {
			pod.Spec.NodeSelector[randomTrait] = "fast"
		}
		if r.IntN(2) == 0 {
			pod.Spec.Tolerations = append(pod.Spec.Tolerations, corev1.Toleration{Key: randomTrait, Operator: corev1.TolerationOpExists})
		}
		key := []string{corev1.LabelHostname, corev1.LabelTopologyZone}[r.IntN(2)]
		ownKind := &metav1.LabelSelector{MatchLabels: pod.Labels}
		switch r.IntN(6) {
		case 0:
			port := 8080 + r.Int32N(2)
			pod.Spec.Containers[0].Ports = []corev1.ContainerPort{{ContainerPort: port, HostPort: port}}
		case 1:
			keepApart(pod, ownKind, key)
		case 2:
			pod.Labels[randomTrait] = "loner"
			keepApart(pod, &metav1.LabelSelector{MatchLabels: map[string]string{randomTrait: "loner"}}, corev1.LabelHostname)
		case 3:
			pod.Spec.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{{
				TopologyKey: key, MaxSkew: 1 + r.Int32N(2), WhenUnsatisfiable: corev1.DoNotSchedule, LabelSelector: ownKind,
			}}
		default:
			return
		}
		w.entangled.Insert(pod.Name)
	}
}

func keepApart(pod *corev1.Pod, from *metav1.LabelSelector, key string) {
	pod.Spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{
		RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{{LabelSelector: from, TopologyKey: key}},
	}}
}

// addRandomWorkload adds a Deployment, a StatefulSet or a Job. Some start slowly, and some have a budget.
func (w *randomCluster) addRandomWorkload(r *rand.Rand) {
	// Everything is drawn first, so that the scheduler's choices do not change what the seed gives next.
	kind := []string{"Deployment", "Deployment", "StatefulSet", "Job"}[r.IntN(4)]
	replicas, budgeted, immovable := 1+r.Int32N(4), r.IntN(2) == 0, r.IntN(4) == 0
	opts := []e2e.PodOption{w.randomPod(r), e2e.StartsAfter(time.Duration(r.IntN(3)) * 500 * time.Millisecond)}
	if kind == "Job" {
		w.addJob(immovable, opts)
		return
	}
	workload, placed := w.addReplicas(kind, replicas, opts...)
	switch {
	case placed == 0 || !budgeted:
	case immovable:
		w.c.Budget(workload, e2e.MinAvailable(placed))
		w.immovable[workload.GetName()] = v1alpha1.CauseDisruptionBudget
	default:
		w.c.Budget(workload, e2e.MaxUnavailable(1))
	}
}

// addReplicas keeps as many of the replicas as the scheduler finds a node for.
func (w *randomCluster) addReplicas(kind string, replicas int32, opts ...e2e.PodOption) (workload client.Object, placed int32) {
	workload = replicated[kind](w.c, 0, opts...)
	for ; placed < replicas; placed++ {
		if scaleTo(w.c, workload, placed+1); !w.schedules(workload, placed+1) {
			scaleTo(w.c, workload, placed)
			break
		}
	}
	w.keep(workload, placed)
	return workload, placed
}

// addJob keeps a Job if the scheduler finds a node for its pod. An eviction would fail one that has no retries.
func (w *randomCluster) addJob(noRetries bool, opts []e2e.PodOption) {
	job := w.c.NewJob(opts...)
	if noRetries {
		job.Spec.PodFailurePolicy, job.Spec.BackoffLimit = nil, new(int32(0))
		w.immovable[job.Name] = v1alpha1.CauseBarePod
	}
	if w.schedules(e2e.Create(w.c, job), 1) {
		w.keep(job, 1)
		return
	}
	require.NoError(w.t, w.c.Client.Delete(w.t.Context(), job, client.PropagationPolicy(metav1.DeletePropagationBackground)))
	w.keep(job, 0)
}

// schedules waits until the scheduler has tried so many of the workload's pods, and reports whether all got a node.
func (w *randomCluster) schedules(workload client.Object, count int32) (all bool) {
	refused := func(c corev1.PodCondition) bool { return c.Reason == corev1.PodReasonUnschedulable }
	w.c.Poll(workload.GetName()+" is scheduled", func() error {
		tried := slices.DeleteFunc(w.c.Pods(workload), func(pod *corev1.Pod) bool {
			return pod.Spec.NodeName == "" && !slices.ContainsFunc(pod.Status.Conditions, refused)
		})
		if len(tried) < int(count) {
			return fmt.Errorf("%d of %d pods have been tried", len(tried), count)
		}
		all = !slices.ContainsFunc(tried, func(pod *corev1.Pod) bool { return pod.Spec.NodeName == "" })
		return nil
	})
	return all
}

// keep waits until the workload has just so many pods, all Ready, and notes that it must end with as many.
func (w *randomCluster) keep(workload client.Object, replicas int32) {
	w.c.Poll(workload.GetName()+" has only the pods that got a node", func() error {
		if pods := w.c.Pods(workload); len(pods) != int(replicas) {
			return fmt.Errorf("it has %d pods", len(pods))
		}
		return nil
	})
	w.c.AwaitReadyPods(workload, replicas)
	w.replicas[workload] = int(replicas)
}

func (w *randomCluster) read() placement.Cluster {
	var nodes corev1.NodeList
	var pods corev1.PodList
	require.NoError(w.t, w.c.Client.List(w.t.Context(), &nodes, client.MatchingLabels{e2e.PoolLabel: w.c.Name}))
	require.NoError(w.t, w.c.Client.List(w.t.Context(), &pods, client.InNamespace(w.c.Name)))
	// A Job's evicted pod stays until its controller has counted it.
	return placement.Cluster{Nodes: nodes.Items, Pods: slices.DeleteFunc(pods.Items, func(pod corev1.Pod) bool {
		return drain.Finished(&pod) && pod.DeletionTimestamp != nil
	})}
}

// awaitRest waits until scale-down has ended. Each node gets a wait of its own, since they drain one at a time.
func (w *randomCluster) awaitRest() (now placement.Cluster) {
	for rests, nodes := false, len(w.read().Nodes); !rests; nodes = len(now.Nodes) {
		w.c.Poll("another node has gone, or scale-down has ended and every pod runs", func() error {
			now = w.read()
			err := w.atRest(now)
			if rests = err == nil; len(now.Nodes) < nodes {
				return nil
			}
			return err
		})
	}
	return now
}

// atRest returns nil if every pod runs, and every node is either busy or says why it cannot go.
func (w *randomCluster) atRest(now placement.Cluster) error {
	running := map[string]int{}
	for i := range now.Pods {
		pod := &now.Pods[i]
		if !e2e.IsReady(pod) {
			return fmt.Errorf("pod %s is not running: %+v", pod.Name, pod.Status.Conditions)
		}
		running[pod.Labels["app"]]++
	}
	for workload, had := range w.replicas {
		if name := workload.GetName(); running[name] != had {
			return fmt.Errorf("%s runs %d pods, and had %d", name, running[name], had)
		}
	}
	// A node's reason may be about to lapse. The model only tells when to stop waiting, and judges nothing.
	model := placement.NewModel(now)
	for i := range now.Nodes {
		node := &now.Nodes[i]
		phase, cause := v1alpha1.PhaseOf(node), v1alpha1.BlockedBy(node)
		busy := phase == v1alpha1.PhaseInService && !placement.Utilization(node, podsBoundTo(now, node), false).Below(scaleDownBelow)
		heldByPod := cause != "" && slices.ContainsFunc(podsBoundTo(now, node), func(pod corev1.Pod) bool { return w.immovable[pod.Labels["app"]] == cause })
		kept := phase == v1alpha1.PhaseUnderutilized && node.Annotations[v1alpha1.AnnotationDetail] != "" &&
			(heldByPod || cause == v1alpha1.CauseNoRoom && len(model.Fit(node.Name, true)) > 0 || cause == v1alpha1.CauseMinNodes && len(now.Nodes) == 1)
		if !busy && !kept {
			return fmt.Errorf("node %s is %s, blocked by %q", node.Name, phase.Describe(), cause)
		}
	}
	return nil
}

// plainlyRemovable names the underutilized nodes whose pods may move, depend on no others, and all fit on one other node.
func (w *randomCluster) plainlyRemovable(now placement.Cluster) []string {
	const milliCores = 8000
	requested := map[string]int64{}
	for i := range now.Pods {
		requested[now.Pods[i].Spec.NodeName] += now.Pods[i].Spec.Containers[0].Resources.Requests.Cpu().MilliValue()
	}
	var names []string
	for i := range now.Nodes {
		node := &now.Nodes[i]
		takesAll := func(other corev1.Node) bool {
			return other.Name != node.Name && requested[node.Name]+requested[other.Name] <= milliCores &&
				!slices.ContainsFunc(podsBoundTo(now, node), func(pod corev1.Pod) bool {
					return w.entangled.Has(pod.Labels["app"]) || w.immovable[pod.Labels["app"]] != "" || !drain.Admits(&other, &pod)
				})
		}
		if requested[node.Name]*100 < scaleDownBelow*milliCores && slices.ContainsFunc(now.Nodes, takesAll) {
			names = append(names, node.Name)
		}
	}
	return names
}

func podsBoundTo(cluster placement.Cluster, node *corev1.Node) []corev1.Pod {
	return slices.DeleteFunc(slices.Clone(cluster.Pods), func(pod corev1.Pod) bool { return pod.Spec.NodeName != node.Name })
}
