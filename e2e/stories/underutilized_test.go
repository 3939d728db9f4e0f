package stories_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/e2e"
)

type idleOption = func(*v1alpha1.UnderutilizedSpec)

// marksIdle marks nodes below half of their 8 cores, however young.
func marksIdle(opts ...idleOption) e2e.PolicyOption {
	return func(spec *v1alpha1.TerminationPolicySpec) {
		spec.Underutilized = &v1alpha1.UnderutilizedSpec{MinNodeAge: "0s"}
		for _, opt := range opts {
			opt(spec.Underutilized)
		}
	}
}

func removesIdle(opts ...idleOption) e2e.PolicyOption {
	return marksIdle(append([]idleOption{func(u *v1alpha1.UnderutilizedSpec) { u.TerminateAfter = "0s" }}, opts...)...)
}

func inCores(count string) corev1.ResourceList {
	return corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(count)}
}

func wantsCores(count string) e2e.PodOption {
	return func(pod *corev1.Pod) { pod.Spec.Containers[0].Resources.Requests = inCores(count) }
}

// busyNode stays in service, and has 3 cores to spare.
func busyNode(c *e2e.Cluster) string {
	node := c.Node(e2e.NodeAnnotation(v1alpha1.AnnotationDoNotDisrupt, "true"))
	c.Pod(node, wantsCores("5"))
	return node
}

func TestANodePassesThroughAllFivePhasesUnasked(t *testing.T) {
	c := e2e.New(t)
	node := c.Node()
	web := c.Deployment(1, wantsCores("1"))
	busy := busyNode(c)

	c.EditPolicy(marksIdle(func(u *v1alpha1.UnderutilizedSpec) { u.TerminateAfter = "2s" }))

	marked, terminable := c.AwaitPhase(node, "underutilized"), c.AwaitPhase(node, "terminable")
	c.AwaitGone(node)
	require.Equal(t, append([]v1alpha1.Phase{"underutilized"}, wholeRemoval...), c.Phases(node))
	state, err := v1alpha1.ReadState(marked)
	require.NoError(t, err)
	require.GreaterOrEqual(t, removalOn(t, terminable).At.Sub(state.Since), 2*time.Second)
	c.AwaitReplicas(web)
	require.Equal(t, busy, c.Pods(web)[0].Spec.NodeName)
	require.Empty(t, c.Phases(busy))
}

func TestMarkingFollowsPodsAndIsDamped(t *testing.T) {
	c := e2e.New(t, marksIdle())
	node, witness := c.Node(), c.Node()
	for range 2 {
		c.AwaitPhase(node, "underutilized")
		pod := c.Pod(node, wantsCores("4"))
		c.AwaitInService(node)
		c.Finish(pod, corev1.PodSucceeded)
	}
	for range 5 {
		c.Finish(c.Pod(node, wantsCores("4")), corev1.PodSucceeded)
	}
	// Pod events come in order, so the controller has seen them all by now.
	c.Pod(witness, wantsCores("4"))
	c.AwaitPhase(witness, "underutilized")
	c.AwaitInService(witness)

	var marks []time.Time
	for _, e := range e2e.History(c, e2e.NodeNamed(node)) {
		if state, _ := v1alpha1.ReadState(e.Object); state.Phase == "underutilized" && !slices.Contains(marks, state.Since) {
			marks = append(marks, state.Since)
		}
	}
	for i := 2; i < len(marks); i++ {
		require.GreaterOrEqual(t, marks[i].Sub(marks[i-2]), time.Minute, "a third mark within a minute")
	}
	require.NotContains(t, c.Phases(node), v1alpha1.PhaseTerminable, "with no terminateAfter it only marks")
}

func TestInitContainersCountAsTheSchedulerCountsThem(t *testing.T) {
	c := e2e.New(t)
	plain, sidecar := c.Node(), c.Node()
	withInit := func(restart *corev1.ContainerRestartPolicy) e2e.PodOption {
		return func(pod *corev1.Pod) {
			pod.Spec.InitContainers = []corev1.Container{{
				Name: "init", Image: "init", RestartPolicy: restart, Resources: corev1.ResourceRequirements{Requests: inCores("7")},
			}}
		}
	}
	c.Pod(sidecar, wantsCores("1"), withInit(new(corev1.ContainerRestartPolicyAlways)))
	c.Pod(plain, wantsCores("1"), withInit(nil))

	c.EditPolicy(marksIdle(func(u *v1alpha1.UnderutilizedSpec) { u.BelowPercent = new(int32(100)) }))

	c.AwaitEvent(plain, "Underutilized", "87% of its cpu")
	require.NotEqual(t, v1alpha1.PhaseUnderutilized, v1alpha1.PhaseOf(e2e.Get(c, e2e.NodeNamed(sidecar))))
}

func TestABarePodIsNeverRemovedUnaskedAndADeleteWarns(t *testing.T) {
	c := e2e.New(t)
	node := c.Node()
	pod := c.Pod(node, e2e.Bare)
	busyNode(c)
	c.EditPolicy(removesIdle())

	require.Equal(t, v1alpha1.PhaseUnderutilized, v1alpha1.PhaseOf(c.AwaitBlocked(node, v1alpha1.CauseBarePod, pod.Name)))
	c.RequireUndisturbed(pod)

	require.Contains(t, c.Delete(node).Stderr, pod.Name+": it has no controller")
	c.AwaitGone(node)
}

func TestADueNodeSaysWhatKeepsItAndGoesWhenThatIsLifted(t *testing.T) {
	type story struct {
		cause  v1alpha1.Cause
		detail string
		idle   idleOption
		// keep arranges the obstacle, and returns what lifts it. With none, relaxing the policy does.
		keep func(c *e2e.Cluster, node string) (lift func())
	}
	byPod := func(opts ...e2e.PodOption) func(*e2e.Cluster, string) func() {
		return func(c *e2e.Cluster, node string) func() {
			pod := c.Pod(node, opts...)
			return func() { c.Finish(pod, corev1.PodSucceeded) }
		}
	}
	byAnnotation := func(key, value string) func(*e2e.Cluster, string) func() {
		return func(c *e2e.Cluster, node string) func() {
			e2e.Edit(c, e2e.NodeNamed(node), e2e.NodeAnnotation(key, value))
			return func() { dropNodeAnnotation(c, node, key) }
		}
	}
	inThreeDays := v1alpha1.Day(time.Now().UTC().AddDate(0, 0, 3).Weekday().String())
	for name, s := range map[string]story{
		"our marker":        {cause: "DoNotDisrupt", detail: "do-not-disrupt=yes", keep: byAnnotation(v1alpha1.AnnotationDoNotDisrupt, "Yes")},
		"karpenter":         {cause: "DoNotDisrupt", detail: "karpenter.sh", keep: byAnnotation("karpenter.sh/do-not-disrupt", "true")},
		"no scale-down":     {cause: "DoNotDisrupt", detail: "scale-down-disabled", keep: byAnnotation(v1alpha1.AnnotationScaleDownDisabled, "true")},
		"not safe to evict": {cause: "DoNotDisrupt", detail: "safe-to-evict", keep: byPod(e2e.PodAnnotation("cluster-autoscaler.kubernetes.io/safe-to-evict", "false"))},
		"emptyDir":          {cause: "LocalData", detail: "emptyDir", keep: byPod(withScratchData)},
		"no room": {cause: "NoRoom", detail: "might not fit", keep: func(c *e2e.Cluster, node string) func() {
			c.ReplicaPod(node, wantsCores("3500m"))
			return func() { c.Node(e2e.NodeAnnotation(v1alpha1.AnnotationDoNotDisrupt, "true")) }
		}},
		"a budget": {cause: "DisruptionBudget", detail: "can never allow", keep: func(c *e2e.Cluster, node string) func() {
			pod := c.ReplicaPod(node)
			c.Budget(pod, e2e.MinAvailable(1))
			return func() { c.Unblock(pod) }
		}},
		"finished pods": {cause: "LocalData", detail: "countFinishedPods", idle: func(u *v1alpha1.UnderutilizedSpec) { u.CountFinishedPods = true },
			keep: func(c *e2e.Cluster, node string) func() {
				pod := c.Finish(c.Pod(node), corev1.PodFailed)
				return func() { c.MustKubectl("delete", "pod", "-n", pod.Namespace, pod.Name) }
			}},
		"minNodes":   {cause: "MinNodes", detail: "fewer than 2", idle: func(u *v1alpha1.UnderutilizedSpec) { u.MinNodes = new(int32(2)) }},
		"minNodeAge": {cause: "Window", detail: "minNodeAge", idle: func(u *v1alpha1.UnderutilizedSpec) { u.MinNodeAge = "1h" }},
		"a window": {cause: "Window", detail: "T09:00:00Z", idle: func(u *v1alpha1.UnderutilizedSpec) {
			u.Windows = []v1alpha1.Window{{Days: []v1alpha1.Day{inThreeDays}, Start: "9:00", End: "10:00"}}
		}},
	} {
		t.Run(name, func(t *testing.T) {
			c := e2e.New(t)
			node := c.Node()
			busyNode(c)
			lift, strict := func() { c.EditPolicy(removesIdle()) }, removesIdle()
			if s.keep != nil {
				lift = s.keep(c, node)
			}
			if s.idle != nil {
				strict = removesIdle(s.idle)
			}
			c.EditPolicy(strict)

			require.Equal(t, v1alpha1.PhaseUnderutilized, v1alpha1.PhaseOf(c.AwaitBlocked(node, s.cause, s.detail)))
			require.NotContains(t, c.Phases(node), v1alpha1.PhaseTerminable)
			lift()
			c.AwaitGone(node)
		})
	}
}

func TestAnUnknownZoneMakesThePolicyNotReadyAndOpensNoWindow(t *testing.T) {
	c := e2e.New(t, removesIdle(func(u *v1alpha1.UnderutilizedSpec) {
		u.MinNodes, u.Windows = new(int32(0)), []v1alpha1.Window{{TimeZone: "Europe/Berln"}}
	}))
	c.AwaitBlocked(c.Node(), v1alpha1.CauseWindow, `"Europe/Berln" is unknown`)
	e2e.AwaitState(c, &v1alpha1.TerminationPolicy{ObjectMeta: metav1.ObjectMeta{Name: c.Name}}, "is not Ready", func(p *v1alpha1.TerminationPolicy) bool {
		return meta.IsStatusConditionFalse(p.Status.Conditions, v1alpha1.ConditionReady)
	})
}

func TestEmptyNodesGoByTheirOwnClockAndLeaveMinNodes(t *testing.T) {
	c := e2e.New(t)
	used := c.Node()
	c.Pod(used)
	empty := []string{c.Node(), c.Node(), c.Node(), c.Node()}

	c.EditPolicy(marksIdle(func(u *v1alpha1.UnderutilizedSpec) {
		u.TerminateAfter, u.TerminateEmptyAfter, u.MinNodes = "1h", "0s", new(int32(2))
	}))

	kept := 0
	for _, node := range empty {
		if !e2e.Await(c, e2e.NodeNamed(node), "is gone or kept", func(e e2e.Event[*corev1.Node]) bool {
			return e.Gone || v1alpha1.BlockedBy(e.Object) == v1alpha1.CauseMinNodes
		}).Gone {
			kept++
		}
	}
	require.Equal(t, 1, kept)
	require.Equal(t, []v1alpha1.Phase{"underutilized"}, c.Phases(used))
}
