package stories_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/drain"
	"github.com/sundown-dev/sundown/e2e"
	"github.com/sundown-dev/sundown/hack/localcluster"
	"github.com/sundown-dev/sundown/internal/placeholder"
)

func reservesRoom(spec *v1alpha1.TerminationPolicySpec) { spec.Drain.ReserveRoom = true }

// awaitPlaceholders waits until the node has so many, and each passes the test.
func awaitPlaceholders(t *testing.T, c *e2e.Cluster, node string, count int, test func(*corev1.Pod) bool) []corev1.Pod {
	t.Helper()
	var pods corev1.PodList
	c.Poll(fmt.Sprintf("node %s has %d placeholders", node, count), func() error {
		require.NoError(t, c.Client.List(t.Context(), &pods, client.InNamespace(v1alpha1.DefaultNamespace)))
		pods.Items = slices.DeleteFunc(pods.Items, func(p corev1.Pod) bool { return p.Annotations[v1alpha1.AnnotationPlaceholderNode] != node })
		failed := slices.ContainsFunc(pods.Items, func(p corev1.Pod) bool { return !test(&p) })
		return errorIf(len(pods.Items) != count || failed, fmt.Sprintf("it has %d, and some are not as they should be: %t", len(pods.Items), failed))
	})
	return pods.Items
}

func awaitNoPlaceholders(t *testing.T, c *e2e.Cluster, node string) {
	t.Helper()
	awaitPlaceholders(t, c, node, 0, isPlaceholder)
}

func boundTo(node string) func(*corev1.Pod) bool {
	return func(p *corev1.Pod) bool { return p.Spec.NodeName == node }
}

func requireNeverUnschedulable(t *testing.T, c *e2e.Cluster, workload client.Object) {
	t.Helper()
	for _, e := range c.PodHistory(workload) {
		require.False(t, drain.Unschedulable(e.Object), "pod %s was unschedulable", e.Object.Name)
	}
}

func TestAFullClusterGainsANodeBeforeTheFirstEviction(t *testing.T) {
	c := e2e.New(t, reservesRoom)
	node := c.Node()
	web, db := c.Deployment(2, wantsCores("2")), c.StatefulSet(1, wantsCores("3"))
	c.Budget(web, e2e.MaxUnavailable(1))
	small := c.Node()
	c.Pod(small, wantsCores("6"))
	pods := append(c.Pods(web), c.Pods(db)...)

	c.Delete(node)
	c.AwaitBlocked(node, v1alpha1.CauseReplacement, "no node has room for its placeholder", "Insufficient cpu")
	awaitPlaceholders(t, c, node, 3, func(p *corev1.Pod) bool { return len(p.Spec.Volumes) == 0 && *p.Spec.Priority < 0 })
	for _, pod := range pods {
		c.RequireUndisturbed(pod)
	}

	c.Node()
	c.AwaitGone(node)
	c.AwaitReadyPods(web, 2)
	c.AwaitReadyPods(db, 1)
	requireNeverUnschedulable(t, c, web)
	requireNeverUnschedulable(t, c, db)
	awaitNoPlaceholders(t, c, node)
}

func TestAPlaceholderOutlastsARefusedEvictionAndKeepsItsNode(t *testing.T) {
	c := e2e.New(t, reservesRoom)
	node := c.Node()
	blocked := c.BlockedPod(node, wantsCores("1"))
	spare := c.Node()
	c.Delete(node)
	c.AwaitBlocked(node, v1alpha1.CauseDisruptionBudget)
	first := awaitPlaceholders(t, c, node, 1, boundTo(spare))[0]
	c.RequireUndisturbed(&first)

	c.EditPolicy(removesIdle(func(u *v1alpha1.UnderutilizedSpec) { u.MinNodes = new(int32(0)) }))
	awaitKept(t, c, spare, v1alpha1.CauseDoNotDisrupt, "placeholder")
	c.EditPolicy(marksIdle())

	// A request does take its node, and the room is reserved again elsewhere.
	other := c.Node()
	c.Delete(spare)
	c.AwaitGone(spare)
	awaitPlaceholders(t, c, node, 1, boundTo(other))
	c.Unblock(blocked)
	c.AwaitGone(node)
	awaitNoPlaceholders(t, c, node)
}

func TestAPlaceholderStopsCountingWhenItsNodeIsTainted(t *testing.T) {
	c := e2e.New(t, reservesRoom)
	node := c.Node()
	c.BlockedPod(node, wantsCores("1"))
	spare := c.Node()
	c.Delete(node)
	c.AwaitBlocked(node, v1alpha1.CauseDisruptionBudget)
	awaitPlaceholders(t, c, node, 1, boundTo(spare))

	c.MustKubectl("taint", "node", spare, "example.com/maintenance=true:NoSchedule")

	c.AwaitBlocked(node, v1alpha1.CauseReplacement, "no node has room", "untolerated taint")
}

// A StatefulSet makes its new pod only when the old one has stopped, so the freed room stands empty meanwhile.
func TestTwoDrainsDoNotCountOnTheSameRoom(t *testing.T) {
	c := e2e.New(t, pacedAt("2"), reservesRoom)
	nodes, sets := []string{c.Node(), c.Node()}, map[string]*appsv1.StatefulSet{}
	for range nodes {
		set := c.StatefulSet(1, wantsCores("5"), e2e.StopsAfter(3*time.Second))
		sets[c.Pods(set)[0].Spec.NodeName] = set
	}
	for _, node := range nodes {
		c.Delete(node)
		c.AwaitBlocked(node, v1alpha1.CauseReplacement, "no node has room")
	}

	spare := c.Node()
	var first, second string
	c.Poll("one of the pods runs on the new node", func() error {
		for i, node := range nodes {
			if slices.ContainsFunc(c.Pods(sets[node]), boundTo(spare)) {
				first, second = node, nodes[1-i]
			}
		}
		return errorIf(first == "", "neither does")
	})
	c.AwaitGone(first)
	require.Equal(t, 1, podsEver(c, sets[second]))
	c.RequireUndisturbed(c.Pods(sets[second])[0])

	last := c.Node()
	c.AwaitGone(second)
	requireRunsOn(t, c, sets[second], last)
}

func TestABrokenNodeThatCameForTheRoomIsOwedNoReplacement(t *testing.T) {
	c := e2e.New(t, pacedAt("1"), waitsForReplacement(true), reservesRoom)
	node := c.Node()
	c.Deployment(1)
	c.Delete(node)
	awaitRoll(c, 0, 1, 0, 0)

	result := plugin(t, c, 0, "delete", c.Node(joinsNotReady), "--now", "--wait-for-replacement")
	require.Contains(t, result.Stdout, "was itself a replacement that failed")
	require.NotContains(t, result.Stdout, "Every replacement is Ready")

	c.Node()
	awaitRoll(c, 1, 0, 0, 0)
}

func TestAPlaceholderGoesOnlyWhereItsPodCould(t *testing.T) {
	tolerant := func(p *corev1.Pod) { p.Spec.Tolerations = []corev1.Toleration{{Operator: corev1.TolerationOpExists}} }
	for name, prepare := range map[string]func(c *e2e.Cluster, node string){
		"a node selector": func(c *e2e.Cluster, node string) {
			c.ReplicaPod(node, func(p *corev1.Pod) { p.Spec.NodeSelector[corev1.LabelTopologyZone] = "a" })
			c.Node(zoned("b"))
		},
		"a volume's zone": func(c *e2e.Cluster, node string) {
			c.ReplicaPod(node, e2e.Uses(c.ClaimOn(corev1.ReadWriteOnce, func(v *corev1.PersistentVolume) {
				v.Labels = map[string]string{corev1.LabelTopologyZone: "a"}
			})))
			c.Node(zoned("b"))
		},
		"anti-affinity": func(c *e2e.Cluster, node string) {
			c.ReplicaPod(node, avoidsPodsLabelled("role", "db"))
			c.Pod(c.Node(zoned("a")), e2e.PodLabel("role", "db"))
		},
		"a host port": func(c *e2e.Cluster, node string) {
			pod := c.ReplicaPod(node, oneNodeEach)
			c.Pod(c.Node(zoned("a")), oneNodeEach, func(other *corev1.Pod) { other.Labels = pod.Labels })
		},
		"a toleration of the cordon": func(c *e2e.Cluster, node string) {
			c.ReplicaPod(node, tolerant)
			drained := c.Node(zoned("a"), e2e.NodeAnnotation(string(v1alpha1.PreTerminate)+"test", ""))
			c.Delete(drained)
			c.AwaitPhase(drained, v1alpha1.PhaseDrained)
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := e2e.New(t, reservesRoom)
			node := c.Node(zoned("a"))
			prepare(c, node)

			c.Delete(node)
			c.AwaitBlocked(node, v1alpha1.CauseReplacement, "no node has room")

			c.Node(zoned("a"))
			c.AwaitGone(node)
		})
	}
}

func avoidsPodsLabelled(key, value string) e2e.PodOption {
	return func(p *corev1.Pod) {
		p.Spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{{
			TopologyKey: corev1.LabelHostname, LabelSelector: &metav1.LabelSelector{MatchLabels: map[string]string{key: value}},
		}}}}
	}
}

func TestTheWaitForRoomEndsWithItsPlaceholders(t *testing.T) {
	for name, end := range map[string]func(*testing.T, *e2e.Cluster, string){
		"a cancel": func(t *testing.T, c *e2e.Cluster, node string) { plugin(t, c, 0, "cancel", node) },
		"a deadline": func(_ *testing.T, c *e2e.Cluster, node string) {
			c.MustKubectl("annotate", "node", node, v1alpha1.AnnotationDeadline+"=4s")
			c.AwaitGone(node)
		},
		"the setting": func(_ *testing.T, c *e2e.Cluster, node string) {
			c.EditPolicy(func(spec *v1alpha1.TerminationPolicySpec) { spec.Drain.ReserveRoom = false })
			c.AwaitGone(node)
		},
		"the Node's end": func(t *testing.T, c *e2e.Cluster, node string) {
			require.NoError(t, c.ClientAs(e2e.NodeController, "system:masters").Delete(t.Context(), e2e.NodeNamed(node)))
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := e2e.New(t, reservesRoom)
			node := c.Node()
			c.Deployment(1)
			c.Delete(node)
			awaitPlaceholders(t, c, node, 1, drain.Unschedulable)

			end(t, c, node)

			awaitNoPlaceholders(t, c, node)
		})
	}
}

func TestPlaceholdersGoThoughSundownWasDown(t *testing.T) {
	c := e2e.Exclusive(t, reservesRoom)
	cancelled, released, continued := c.Node(), c.Node(), c.Node()
	for _, node := range []string{cancelled, released, continued} {
		c.ReplicaPod(node, wantsCores("5"))
	}
	for _, node := range []string{cancelled, released, continued} {
		c.Delete(node)
		awaitPlaceholders(t, c.Cluster, node, 1, drain.Unschedulable)
	}
	kept := awaitPlaceholders(t, c.Cluster, continued, 1, drain.Unschedulable)[0]
	c.StopControllers()

	c.MustKubectl("label", "node", cancelled, v1alpha1.LabelPhase+"-")
	plugin(t, c.Cluster, 0, "release", released)
	awaitNoPlaceholders(t, c.Cluster, released)
	c.StartController()

	awaitNoPlaceholders(t, c.Cluster, cancelled)
	c.RequireUndisturbed(&kept)
	require.NoError(t, c.Client.Delete(t.Context(), policyOf(c.Cluster)))
	awaitNoPlaceholders(t, c.Cluster, continued)
}

func TestANodeSaysWhyItsPlaceholderCannotBeCreated(t *testing.T) {
	c := e2e.Exclusive(t, reservesRoom)
	node := c.Node()
	web := c.Deployment(1)
	c.Node()
	c.RestartController("--placeholder-image=other")

	c.Delete(node)
	c.AwaitBlocked(node, v1alpha1.CauseReplacement, "its placeholder cannot be created", "a placeholder may run only")
	c.RequireUndisturbed(c.Pods(web)[0])

	c.RestartController()
	c.AwaitGone(node)
}

func TestAScaleDownMakesNoPlaceholder(t *testing.T) {
	c := e2e.New(t, reservesRoom)
	node := c.Node()
	pod := c.Pods(c.Deployment(1))[0]
	busyNode(c)

	c.EditPolicy(removesIdle())

	c.AwaitGone(node)
	require.False(t, slices.ContainsFunc(c.Record().Requests, func(r localcluster.Request) bool { return r.Name == placeholder.NameFor(pod) }))
}

func TestSundownMayCreateNoPodButAPlaceholder(t *testing.T) {
	c := e2e.New(t)
	source := c.NewPod("", func(p *corev1.Pod) {
		p.UID, p.Spec.Containers[0].Resources.Requests = "1", corev1.ResourceList{"example.com/gpu": resource.MustParse("1")}
	})
	create := func(edit func(*corev1.Pod)) error {
		pod := placeholder.For(source, nil, placeholder.Options{Namespace: v1alpha1.DefaultNamespace, Image: placeholder.DefaultImage, Node: e2e.NodeNamed("any")})
		edit(pod)
		return c.AsSundown().Create(t.Context(), pod, client.DryRunAll)
	}
	require.NoError(t, create(func(*corev1.Pod) {}), "the namespace enforces the restricted level")
	for name, edit := range map[string]func(*corev1.Pod){
		"another namespace": func(p *corev1.Pod) { p.Namespace = c.Name },
		"another image":     func(p *corev1.Pod) { p.Spec.Containers[0].Image = "other" },
		"a command":         func(p *corev1.Pod) { p.Spec.Containers[0].Command = []string{"sh"} },
		"a token":           func(p *corev1.Pod) { p.Spec.AutomountServiceAccountToken = nil },
		"Sundown's account": func(p *corev1.Pod) { p.Spec.ServiceAccountName = v1alpha1.ServiceAccount },
		"Sundown's label":   func(p *corev1.Pod) { p.Labels["app.kubernetes.io/name"] = "sundown" },
		"a high priority":   func(p *corev1.Pod) { p.Spec.PriorityClassName = "system-cluster-critical" },
		"a node":            func(p *corev1.Pod) { p.Spec.NodeName = "any" },
		"a secret": func(p *corev1.Pod) {
			p.Spec.Volumes = []corev1.Volume{{Name: "tls", VolumeSource: corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: "tls"}}}}
		},
	} {
		err := create(edit)
		require.True(t, apierrors.IsForbidden(err), "%s: %v", name, err)
	}
}

func isPlaceholder(p *corev1.Pod) bool { return placeholder.NodeOf(p) != "" }
