package stories_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/e2e"
	"github.com/sundown-dev/sundown/e2e/promises"
	"github.com/sundown-dev/sundown/hack/localcluster/kubelet"
)

// These stories are about promise 7: a scale-down gives up a machine only after its workloads run elsewhere.

// awaitRescheduling waits until a draining node says that it waits for a workload, and fails at once if it goes on instead.
func awaitRescheduling(t *testing.T, c *e2e.Cluster, node string, details ...string) {
	t.Helper()
	waiting := c.AwaitNode(node, fmt.Sprintf("waits for a replacement, mentioning %q", details), func(n *corev1.Node) bool {
		phase := v1alpha1.PhaseOf(n)
		return phase == v1alpha1.PhaseDraining && isBlockedBy(n, v1alpha1.CauseRescheduling, details...) || phase == v1alpha1.PhaseDrained
	})
	require.Equal(t, v1alpha1.PhaseDraining, v1alpha1.PhaseOf(waiting), "node %s did not wait for a replacement", node)
}

// requireCancelled waits until a scale-down has been cancelled for that reason, and the node is in its cooldown.
func requireCancelled(t *testing.T, c *e2e.Cluster, node string, reason ...string) {
	t.Helper()
	c.AwaitPhase(node, "draining")
	next := c.AwaitNode(node, "has stopped draining", func(n *corev1.Node) bool { return v1alpha1.PhaseOf(n) != v1alpha1.PhaseDraining })
	require.False(t, v1alpha1.PhaseOf(next).Leaving(), "node %s went on to %s", node, v1alpha1.PhaseOf(next))
	require.False(t, next.Spec.Unschedulable)
	c.AwaitEvent(node, "Cancelled", reason...)
	awaitKept(t, c, node, v1alpha1.CauseWindow, "cooldown")
	require.Empty(t, c.Machine(node).Log().Terminates())
}

// displacement is a scale-down that waits for a replacement, which runs and is not Ready until makeReady.
type displacement struct {
	node        string
	workload    client.Object
	replacement *corev1.Pod
}

func displace(t *testing.T, c *e2e.Cluster, kind string, opts ...idleOption) displacement {
	t.Helper()
	d := displacement{node: c.Node()}
	if kind == "Job" {
		d.workload = e2e.Create(c, c.NewJob(e2e.Unready))
	} else {
		d.workload = replicated[kind](c, 0, e2e.Unready)
		scaleTo(c, d.workload, 1)
	}
	evicted := makeReady(c, awaitUnready(c, d.workload))
	busyNode(c)
	c.EditPolicy(removesIdle(opts...))
	c.AwaitTerminating(evicted)
	awaitRescheduling(t, c, d.node, d.workload.GetName())
	d.replacement = awaitUnready(c, d.workload)
	return d
}

func TestReschedulingEndsWhenTheReplacementIsReady(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{"Deployment", "StatefulSet", "Job"} {
		t.Run(kind, func(t *testing.T) {
			c := e2e.New(t, e2e.Terminating)
			d := displace(t, c, kind)
			awaitRescheduling(t, c, d.node, d.replacement.Name)

			c.RequireOrder(makeReady(c, d.replacement), c.AwaitPhase(d.node, "drained"))
			requireNodeOutlivedMachine(t, c, d.node)
		})
	}
}

func TestReschedulingEndsWhenTheWorkloadStopsWantingThePod(t *testing.T) {
	t.Parallel()
	scaledDown := func(_ *testing.T, c *e2e.Cluster, d displacement) { scaleTo(c, d.workload, 0) }
	deleted := func(t *testing.T, c *e2e.Cluster, d displacement) {
		require.NoError(t, c.Client.Delete(t.Context(), d.workload, client.PropagationPolicy(metav1.DeletePropagationBackground)))
	}
	for name, story := range map[string]struct {
		kind   string
		change func(*testing.T, *e2e.Cluster, displacement)
	}{
		"Deployment scaled down":  {"Deployment", scaledDown},
		"StatefulSet scaled down": {"StatefulSet", scaledDown},
		"Deployment deleted":      {"Deployment", deleted},
		"Job deleted":             {"Job", deleted},
		"Job done":                {"Job", func(_ *testing.T, c *e2e.Cluster, d displacement) { c.Finish(d.replacement, corev1.PodSucceeded) }},
		"Deployment rolled": {"Deployment", func(_ *testing.T, c *e2e.Cluster, d displacement) {
			web := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: c.Name, Name: d.workload.GetName()}}
			e2e.Edit(c, web, func(web *appsv1.Deployment) { delete(web.Spec.Template.Annotations, kubelet.Unready) })
		}},
	} {
		t.Run(name, func(t *testing.T) {
			c := e2e.New(t)
			d := displace(t, c, story.kind)

			story.change(t, c, d)

			c.AwaitGone(d.node)
			require.Equal(t, append([]v1alpha1.Phase{"underutilized"}, wholeRemoval...), c.Phases(d.node))
		})
	}
}

func TestReschedulingDoesNotHoldANodeThatSomeoneDeletes(t *testing.T) {
	c := e2e.New(t, e2e.Terminating)
	d := displace(t, c, "Deployment")

	c.Delete(d.node)

	require.Equal(t, v1alpha1.ReasonRequested, v1alpha1.ReasonOf(c.AwaitPhase(d.node, "drained")))
	c.AwaitGone(d.node)
	require.False(t, e2e.IsReady(e2e.Get(c, d.replacement)))
}

func TestReschedulingSurvivesAChangeOfLeader(t *testing.T) {
	c := e2e.Exclusive(t, e2e.Terminating)
	d := displace(t, c.Cluster, "Deployment")

	// The next leader starts after the evicted pod has gone, so only the Node can tell it what to wait for.
	c.Poll("the evicted pod has gone", func() error {
		if pods := c.Pods(d.workload); len(pods) > 1 {
			return fmt.Errorf("there are %d pods", len(pods))
		}
		return nil
	})
	c.KeepReplicas(2)
	c.KillLeader()
	witness := c.Node()
	c.AwaitGone(witness)

	require.True(t, isBlockedBy(e2e.Get(c.Cluster, e2e.NodeNamed(d.node)), v1alpha1.CauseRescheduling, d.workload.GetName()))
	c.RequireOrder(makeReady(c.Cluster, d.replacement), c.AwaitPhase(d.node, "drained"))
	c.AwaitGone(d.node)
}

func TestReschedulingIsCancelledWhenTheReplacementIsUnschedulable(t *testing.T) {
	const cores = "3500m" // more than the busy node has to spare
	c := e2e.New(t, e2e.Terminating)
	node := c.Node()
	web := c.Deployment(1)
	old := c.Pods(web)[0]
	busyNode(c)
	// Neither the running pod nor its template shows what admission will add to the next.
	e2e.Create(c, &corev1.LimitRange{
		ObjectMeta: metav1.ObjectMeta{Namespace: c.Name, Name: "defaults"},
		Spec:       corev1.LimitRangeSpec{Limits: []corev1.LimitRangeItem{{Type: corev1.LimitTypeContainer, DefaultRequest: inCores(cores)}}},
	})
	awaitAdmission(t, c, "new pods get a default request", func(pod *corev1.Pod, err error) bool {
		return err == nil && pod.Spec.Containers[0].Resources.Requests.Cpu().String() == cores
	})

	c.EditPolicy(removesIdle())

	requireCancelled(t, c, node, web.Name, "Insufficient cpu")
	require.NotEqual(t, old.UID, requireRunsOn(t, c, web, node).UID)
}

func TestReschedulingIsCancelledWhenAQuotaRefusesTheReplacement(t *testing.T) {
	c := e2e.New(t, e2e.Terminating)
	node := c.Node()
	web := c.Deployment(1)
	busyNode(c)
	refuseNewPods(t, c)

	c.EditPolicy(removesIdle())

	requireCancelled(t, c, node, web.Name, "quota")
}

func TestReschedulingIsCancelledWhenTheReplacementNeverGetsReady(t *testing.T) {
	c := e2e.New(t, e2e.Terminating)
	d := displace(t, c, "Deployment", func(u *v1alpha1.UnderutilizedSpec) { u.GiveUpAfter = "4s" })

	requireCancelled(t, c, d.node, "giveUpAfter")
}

func TestAWorkloadThatDidNotComeBackLosesNoFurtherPod(t *testing.T) {
	c := e2e.New(t, e2e.Terminating)
	nodes := []string{c.Node(), c.Node(), c.Node()}
	web := c.Deployment(0, oneNodeEach, e2e.Unready)
	scaleTo(c, web, 3)
	for range nodes {
		makeReady(c, awaitUnready(c, web))
	}
	busyNode(c)

	c.EditPolicy(removesIdle(func(u *v1alpha1.UnderutilizedSpec) { u.GiveUpAfter = "2s" }))

	// The node that was tried is empty by then, and past its cooldown.
	for _, node := range nodes {
		c.AwaitBlocked(node, v1alpha1.CauseRescheduling, "has not come back since the scale-down of node")
	}
	require.Equal(t, 2, fewestReady(t, c, web, 3))

	scaleTo(c, web, 0)
	c.AwaitGone(nodes...)
}

func TestReschedulingIsWatchedUntilTheCommit(t *testing.T) {
	c := e2e.New(t, e2e.Terminating, func(spec *v1alpha1.TerminationPolicySpec) { spec.Drain.LoadBalancerDelay = "1h" })
	node := c.Node()
	web := c.Deployment(1)
	busy := busyNode(c)
	c.EditPolicy(removesIdle())
	c.AwaitBlocked(node, v1alpha1.CauseLoadBalancer)

	c.MustKubectl("cordon", busy)
	require.NoError(t, c.Client.Delete(t.Context(), requireRunsOn(t, c, web, busy)))

	c.AwaitEvent(node, "Cancelled", web.Name, "is Pending")
	requireRunsOn(t, c, web, node)
}

func TestScaleDownGoesOnWhenAnEmptierNodeOvertakesTheNextInLine(t *testing.T) {
	c := e2e.New(t)
	second, third := c.Node(), c.Node()
	deploymentOn(t, c, second, wantsCores("1"))
	deploymentOn(t, c, third, wantsCores("500m"))
	filler := c.Pod(third, wantsCores("5"))
	first := c.Node()
	web := c.Deployment(0, e2e.Unready, prefers(first))
	scaleTo(c, web, 1)
	makeReady(c, awaitUnready(c, web))
	c.Pod(c.Node(neverScaledDown))
	c.MustKubectl("taint", "node", third, "example.com/full=true:PreferNoSchedule")
	c.EditPolicy(removesIdle())
	awaitRescheduling(t, c, first, "not Ready")
	c.AwaitBlocked(second, v1alpha1.CauseConcurrency)

	c.Finish(filler, corev1.PodSucceeded)
	c.AwaitBlocked(third, v1alpha1.CauseConcurrency)
	makeReady(c, awaitUnready(c, web))

	c.AwaitGone(first, third, second)
}

func TestReschedulingCountsThePodsOfAnOwnerOfAnotherKind(t *testing.T) {
	c := e2e.New(t)
	node := c.Node()
	pod := e2e.AwaitState(c, c.Pod(node), "is ready", e2e.IsReady)
	// The busy node's pod has the same owner, and must not be taken for the replacement.
	busy := busyNode(c)
	c.EditPolicy(removesIdle())
	e2e.AwaitDeleted(c, pod)
	awaitRescheduling(t, c, node, metav1.GetControllerOf(pod).Name)

	replacement := c.Pod(busy, e2e.Unready)
	awaitRescheduling(t, c, node, replacement.Name)

	c.RequireOrder(makeReady(c, replacement), c.AwaitPhase(node, "drained"))
	c.AwaitGone(node)
}

// It runs alone because no other scale-down could move a pod while it waits.
func TestReschedulingEndsWhenAnOwnerOfAnotherKindCreatesNoReplacement(t *testing.T) {
	const ownersTime = 15 * time.Second
	c := e2e.Exclusive(t).Cluster
	node := c.Node()
	pod := e2e.AwaitState(c, c.Pod(node, e2e.Grace(time.Hour), e2e.StopsAfter(time.Hour)), "is ready", e2e.IsReady)
	busyNode(c)
	c.EditPolicy(removesIdle())
	c.AwaitTerminating(pod)

	ended := time.Now()
	e2e.Edit(c, pod, e2e.StopsAfter(0))

	awaitRescheduling(t, c, node, metav1.GetControllerOf(pod).Name)
	drained := e2e.Await(c, e2e.NodeNamed(node), "is drained", func(e e2e.Event[*corev1.Node]) bool { return v1alpha1.PhaseOf(e.Object) == v1alpha1.PhaseDrained })
	require.GreaterOrEqual(t, drained.At.Sub(ended), ownersTime)
	c.AwaitGone(node)
}

func TestTheCheckerCatchesAScaleDownThatCommitsBeforeItsWorkloadIsBack(t *testing.T) {
	c := e2e.New(t, e2e.Terminating)
	d := displace(t, c, "Deployment")

	forge(t, c, d.node, func(node *corev1.Node, _ *v1alpha1.State) {
		require.NoError(t, v1alpha1.WriteCommit(node, &v1alpha1.Commit{At: time.Now(), Provider: v1alpha1.ProviderHTTP}))
	})

	c.AwaitViolation(promises.Rescheduling, d.node, "while Deployment "+d.workload.GetName()+" had 0 pods Ready, and 1 before")
}
