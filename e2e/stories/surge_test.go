package stories_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/e2e"
)

func surging(spec *v1alpha1.TerminationPolicySpec) { spec.Drain.Surge = true }

func hasStalled(d *appsv1.Deployment) bool {
	return slices.ContainsFunc(d.Status.Conditions, func(c appsv1.DeploymentCondition) bool { return c.Reason == "ProgressDeadlineExceeded" })
}

func hasPods(c *e2e.Cluster, d *appsv1.Deployment, want int) error {
	if pods := c.Pods(d); len(pods) != want {
		return fmt.Errorf("there are %d pods", len(pods))
	}
	return nil
}

// awaitPending returns a pod of the workload that the scheduler has found no node for.
func awaitPending(c *e2e.Cluster, workload client.Object) (pending *corev1.Pod) {
	c.Poll(workload.GetName()+" has an unschedulable pod", func() error {
		for _, pending = range c.Pods(workload) {
			if slices.ContainsFunc(pending.Status.Conditions, func(c corev1.PodCondition) bool { return c.Reason == corev1.PodReasonUnschedulable }) {
				return nil
			}
		}
		return errors.New("it has none")
	})
	return pending
}

// stuckSurge is a surge whose new pod is Pending, since the pool has no other node. A taint keeps it
// Pending after a cancel too.
type stuckSurge struct {
	node string
	// web is as it was before the surge.
	web          *appsv1.Deployment
	old, pending *corev1.Pod
}

func startStuckSurge(c *e2e.Cluster, opts ...e2e.PodOption) stuckSurge {
	s := stuckSurge{node: c.Node(), web: c.Deployment(1, opts...)}
	s.old = c.Pods(s.web)[0]
	e2e.Edit(c, e2e.NodeNamed(s.node), func(n *corev1.Node) {
		n.Spec.Taints = append(n.Spec.Taints, corev1.Taint{Key: "e2e.test/full", Effect: corev1.TaintEffectNoSchedule})
	})
	c.Delete(s.node)
	s.pending = awaitPending(c, s.web)
	return s
}

// finish adds a node, and checks that the old pod outlasts the start of another.
func (s stuckSurge) finish(t *testing.T, c *e2e.Cluster) {
	t.Helper()
	c.Node()
	c.AwaitGone(s.node)
	history := c.PodHistory(s.web)
	ready := slices.IndexFunc(history, func(e e2e.Event[*corev1.Pod]) bool { return e.Object.UID != s.old.UID && e2e.IsReady(e.Object) })
	require.NotEqual(t, -1, ready, "the node went before another pod was Ready")
	c.RequireOrder(history[ready].Object, c.AwaitTerminating(s.old).Object)
}

func TestASurgeThatHasBegunKeepsTheOldPod(t *testing.T) {
	t.Parallel()
	edit := func(change func(*appsv1.Deployment)) func(*e2e.Cluster, stuckSurge) {
		return func(c *e2e.Cluster, s stuckSurge) { e2e.Edit(c, s.web, change) }
	}
	for name, change := range map[string]func(*e2e.Cluster, stuckSurge){
		"scaled up": edit(func(d *appsv1.Deployment) { d.Spec.Replicas = new(int32(2)) }),
		"paused": func(c *e2e.Cluster, s stuckSurge) {
			e2e.Edit(c, s.web, func(d *appsv1.Deployment) { d.Spec.Paused = true })
			c.AwaitBlocked(s.node, v1alpha1.CauseSurge, "paused", "kubectl rollout resume")
		},
		"paused and scaled up": edit(func(d *appsv1.Deployment) { d.Spec.Paused, d.Spec.Replicas = true, new(int32(2)) }),
		"opted out":            edit(func(d *appsv1.Deployment) { d.Annotations[v1alpha1.AnnotationSurge] = "false" }),
		"template opted out":   edit(func(d *appsv1.Deployment) { d.Spec.Template.Annotations[v1alpha1.AnnotationSurge] = "false" }),
		"old pod unready":      func(c *e2e.Cluster, s stuckSurge) { e2e.Edit(c, s.old, e2e.Unready) },
		"surge turned off": func(c *e2e.Cluster, _ stuckSurge) {
			c.EditPolicy(func(spec *v1alpha1.TerminationPolicySpec) { spec.Drain.Surge = false })
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := e2e.New(t, surging)
			s := startStuckSurge(c, e2e.StartsAfter(2*time.Second))

			change(c, s)

			s.finish(t, c)
		})
	}
}

func TestADeadlineOverridesASurge(t *testing.T) {
	c := e2e.New(t, surging)
	s := startStuckSurge(c, e2e.Grace(time.Second))

	c.MustKubectl("annotate", "node", s.node, v1alpha1.AnnotationDeadline+"=2s")

	c.AwaitGone(s.node)
	c.Node()
	awaitRestored(t, c, s.web)
}

func TestADeploymentCanOptOutOfSurge(t *testing.T) {
	c := e2e.New(t, surging)
	node := c.Node()
	mark := func(change func(*appsv1.Deployment)) *appsv1.Deployment { return e2e.Edit(c, c.Deployment(1), change) }
	misspelt := mark(func(d *appsv1.Deployment) { d.Annotations[v1alpha1.AnnotationSurge] = "flase" })
	deployments := []*appsv1.Deployment{
		misspelt,
		mark(func(d *appsv1.Deployment) { d.Annotations[v1alpha1.AnnotationSurge] = ` "False" ` }),
		mark(func(d *appsv1.Deployment) { d.Labels = map[string]string{v1alpha1.AnnotationSurge: "no"} }),
		c.Deployment(1, e2e.PodAnnotation(v1alpha1.AnnotationSurge, "false")),
		c.Deployment(1, e2e.PodLabel(v1alpha1.AnnotationSurge, "off")),
	}
	c.Node()

	require.Contains(t, c.Delete(node).Stderr, `"flase"`)

	c.AwaitGone(node)
	for _, d := range deployments {
		require.Equal(t, d.Spec, e2e.Get(c, d).Spec)
	}
}

func TestScaleDownDoesNotSurgePastABudgetThatAllowsNothing(t *testing.T) {
	c := e2e.New(t, surging)
	node := c.Node()
	web := c.Deployment(1)
	old, budget := c.Pods(web)[0], c.Budget(web, e2e.MaxUnavailable(0))
	busyNode(c)

	c.EditPolicy(removesIdle())

	kept := c.AwaitBlocked(node, v1alpha1.CauseDisruptionBudget, "maxUnavailable: 0")
	require.Equal(t, v1alpha1.PhaseUnderutilized, v1alpha1.PhaseOf(kept))
	c.RequireUndisturbed(old)

	// This budget asks only for what a surge gives, so it keeps the node only while the Deployment opts out.
	c.MustKubectl("label", "deployment", web.Name, "-n", c.Name, v1alpha1.AnnotationSurge+"=false")
	e2e.Edit(c, budget, func(b *policyv1.PodDisruptionBudget) {
		b.Spec.MaxUnavailable = nil
		e2e.MinAvailable(1)(b)
	})
	c.AwaitBlocked(node, v1alpha1.CauseDisruptionBudget, "minAvailable: 1")
	c.MustKubectl("label", "deployment", web.Name, "-n", c.Name, v1alpha1.AnnotationSurge+"-")
	c.AwaitGone(node)
}

func TestSurgeLeavesNoMomentWithoutAReadyPod(t *testing.T) {
	t.Parallel()
	for name, budget := range map[string]e2e.BudgetOption{
		"alone": nil, "behind a budget": e2e.MinAvailable(1), "behind a budget that allows nothing": e2e.MaxUnavailable(0),
	} {
		t.Run(name, func(t *testing.T) {
			c := e2e.New(t, surging)
			node := c.Node()
			web := c.Deployment(1, e2e.StartsAfter(time.Second))
			if budget != nil {
				c.Budget(web, budget)
			}
			old, spare := c.Pods(web)[0], c.Node()

			c.Delete(node)
			c.AwaitBlocked(node, v1alpha1.CauseSurge, web.Name)
			c.AwaitGone(node)

			pods := c.Pods(web)
			require.Len(t, pods, 1)
			require.Equal(t, spare, pods[0].Spec.NodeName)
			require.True(t, e2e.IsReady(pods[0]))
			c.RequireOrder(e2e.AwaitState(c, pods[0], "is ready", e2e.IsReady), c.AwaitTerminating(old).Object)
			for _, e := range e2e.History(c, web) {
				require.EqualValues(t, 1, *e.Object.Spec.Replicas)
			}
			awaitNoSurgeRecord(c, web)
			require.Equal(t, "2", e2e.Get(c, web).Annotations["deployment.kubernetes.io/revision"], "rolled once")
		})
	}
}

func TestAStalledSurgeFallsBackToEviction(t *testing.T) {
	c := e2e.New(t, surging)
	node := c.Node()
	web := c.Deployment(1)
	e2e.Edit(c, web, func(d *appsv1.Deployment) { d.Spec.ProgressDeadlineSeconds = new(int32(2)) })
	old := c.Pods(web)[0]

	// There is no other node, so the replacement stays Pending.
	c.Delete(node)
	c.AwaitBlocked(node, v1alpha1.CauseSurge, web.Name)

	stalled := e2e.AwaitState(c, web, "has stalled", hasStalled)
	c.RequireOrder(stalled, c.AwaitTerminating(old).Object)
	c.AwaitEvent(node, "Caution", old.Name, "stalled")
	c.AwaitGone(node)

	require.Equal(t, web.Spec.Template, e2e.Get(c, web).Spec.Template)
	require.False(t, hasStalled(e2e.Get(c, web)))
	c.Poll("only the evicted pod's replacement is left", func() error { return hasPods(c, web, 1) })
}

func TestAPodWithASingleAttachVolumeIsEvictedRatherThanSurged(t *testing.T) {
	c := e2e.New(t, surging)
	node := c.Node()
	web := c.Deployment(1, e2e.Uses(c.Claim(corev1.ReadWriteOnce)))

	require.Contains(t, c.Delete(node).Stderr, "a volume can be attached to only one node")
	c.AwaitGone(node)

	require.Equal(t, web.Spec, e2e.Get(c, web).Spec)
}

func TestSundownMayChangeOnlyItsAnnotationOnADeployment(t *testing.T) {
	c := e2e.New(t)
	c.Node()
	web := c.Deployment(1)
	sundown := c.ClientAs("system:serviceaccount:sundown-system:sundown")
	patch := func(as client.Client, spec string) error {
		return as.Patch(t.Context(), web.DeepCopy(), client.RawPatch(types.StrategicMergePatchType, []byte(`{"spec":`+spec+`}`)), client.DryRunAll)
	}

	for _, spec := range []string{
		`{"template":{"spec":{"containers":[{"name":"main","image":"example.test/other"}]}}}`,
		`{"template":{"metadata":{"annotations":{"other":"x"}}}}`,
		`{"template":{"metadata":{"labels":{"other":"x"}}}}`,
		`{"replicas":0}`,
	} {
		require.ErrorContains(t, patch(sundown, spec), "Sundown may change nothing", spec)
		require.NoError(t, patch(c.Client, spec), "others are not restricted")
	}
	require.NoError(t, patch(sundown, `{"template":{"metadata":{"annotations":{"sundown.dev/surge":"x"}}}}`))

	rollBack := client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"annotations":{"deprecated.deployment.rollback.to":"1"}}}`))
	require.ErrorContains(t, sundown.Patch(t.Context(), web.DeepCopy(), rollBack, client.DryRunAll), "Sundown may change nothing")

	web = c.Deployment(1, e2e.PodAnnotation(v1alpha1.AnnotationSurge, "x"), e2e.PodAnnotation("other", "x"))
	require.NoError(t, patch(sundown, `{"template":{"metadata":{"annotations":{"sundown.dev/surge":null}}}}`))
	require.ErrorContains(t, patch(sundown, `{"template":{"metadata":{"annotations":{"other":null}}}}`), "Sundown may change nothing")
}
