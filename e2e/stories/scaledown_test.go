package stories_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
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

			var after placement.Cluster
			c.Poll("scale-down has ended, and every pod runs", func() error {
				after = world.read()
				return world.atRest(after)
			})
			require.Empty(t, world.plainlyRemovable(after), "these nodes could have gone")
			t.Logf("%d pods went from %d nodes to %d", len(after.Pods), len(before.Nodes), len(after.Nodes))
			for _, node := range after.Nodes {
				t.Log(node.Name, v1alpha1.PhaseOf(&node).Describe(), node.Annotations[v1alpha1.AnnotationDetail])
			}
		})
	}
}

// randomCluster is a pool of 8-core nodes, and Deployments that all run.
type randomCluster struct {
	t *testing.T
	c *e2e.Cluster
	// replicas is how many pods each Deployment had running before scale-down.
	replicas map[string]int
	// entangled are the Deployments whose place depends on other pods, beyond the room that those take.
	entangled sets.Set[string]
}

func newRandomCluster(t *testing.T, c *e2e.Cluster, r *rand.Rand) *randomCluster {
	w := &randomCluster{t: t, c: c, replicas: map[string]int{}, entangled: sets.New[string]()}
	for range 8 {
		c.Node(randomNode(r))
	}
	for range 8 {
		w.deploy(1+r.Int32N(4), w.randomPod(r))
	}
	// Whatever the seed, some node plainly can go: this one's pod fits on the next.
	c.Node(e2e.NodeLabel(randomTrait, "spare"))
	w.deploy(1, func(pod *corev1.Pod) { pod.Spec.NodeSelector[randomTrait] = "spare" })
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

// deploy keeps as many of the replicas as the scheduler finds a node for.
func (w *randomCluster) deploy(replicas int32, opt e2e.PodOption) {
	d := w.c.Deployment(0, opt)
	e2e.Edit(w.c, d, func(d *appsv1.Deployment) { d.Spec.Replicas = &replicas })
	var placed int32
	w.c.Poll(d.Name+" is scheduled", func() error {
		pods := w.c.Pods(d)
		refused := int32(0)
		placed = 0
		for _, pod := range pods {
			if pod.Spec.NodeName != "" {
				placed++
			} else if slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Reason == corev1.PodReasonUnschedulable }) {
				refused++
			}
		}
		if placed+refused < replicas {
			return fmt.Errorf("of %d pods, %d are placed and %d refused", replicas, placed, refused)
		}
		return nil
	})
	if placed < replicas {
		e2e.Edit(w.c, d, func(d *appsv1.Deployment) { d.Spec.Replicas = &placed })
	}
	e2e.AwaitState(w.c, w.c.AwaitReplicas(d), "has no other pods", func(d *appsv1.Deployment) bool {
		return d.Status.Replicas == placed && d.Status.ReadyReplicas == placed
	})
	w.replicas[d.Name] = int(placed)
}

func (w *randomCluster) read() placement.Cluster {
	var nodes corev1.NodeList
	var pods corev1.PodList
	require.NoError(w.t, w.c.Client.List(w.t.Context(), &nodes, client.MatchingLabels{e2e.PoolLabel: w.c.Name}))
	require.NoError(w.t, w.c.Client.List(w.t.Context(), &pods, client.InNamespace(w.c.Name)))
	return placement.Cluster{Nodes: nodes.Items, Pods: pods.Items}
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
	for name, had := range w.replicas {
		if running[name] != had {
			return fmt.Errorf("%s runs %d pods, and had %d", name, running[name], had)
		}
	}
	// A node's reason may be about to lapse. The model only tells when to stop waiting, and judges nothing.
	model := placement.NewModel(now)
	for i := range now.Nodes {
		node := &now.Nodes[i]
		phase, cause := v1alpha1.PhaseOf(node), v1alpha1.BlockedBy(node)
		busy := phase == v1alpha1.PhaseInService && !placement.Utilization(node, podsBoundTo(now, node), false).Below(scaleDownBelow)
		kept := phase == v1alpha1.PhaseUnderutilized && node.Annotations[v1alpha1.AnnotationDetail] != "" &&
			(cause == v1alpha1.CauseNoRoom && len(model.Fit(node.Name, true)) > 0 || cause == v1alpha1.CauseMinNodes && len(now.Nodes) == 1)
		if !busy && !kept {
			return fmt.Errorf("node %s is %s, blocked by %q", node.Name, phase.Describe(), cause)
		}
	}
	return nil
}

// plainlyRemovable names the underutilized nodes whose pods depend on no others, and all fit on one other node.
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
					return w.entangled.Has(pod.Labels["app"]) || !drain.Admits(&other, &pod)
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
