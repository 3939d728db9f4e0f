package stories_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/e2e"
)

func awaitNoSurgeRecord(c *e2e.Cluster, d *appsv1.Deployment) (now *appsv1.Deployment) {
	c.Poll(d.Name+" has no record of a surge", func() error {
		if now = e2e.Get(c, d); metav1.HasAnnotation(now.ObjectMeta, "sundown.dev/surge-state") {
			return fmt.Errorf("it has %v", now.Annotations)
		}
		return nil
	})
	return now
}

// awaitRestored waits until the Deployment has the template that it had before, and a complete rollout.
func awaitRestored(t *testing.T, c *e2e.Cluster, before *appsv1.Deployment) {
	t.Helper()
	c.Poll(before.Name+" is as it was", func() error {
		d := e2e.Get(c, before)
		complete := slices.ContainsFunc(d.Status.Conditions, func(c appsv1.DeploymentCondition) bool { return c.Reason == "NewReplicaSetAvailable" })
		if !equality.Semantic.DeepEqual(before.Spec.Template, d.Spec.Template) || !complete || d.Status.ObservedGeneration < d.Generation {
			return fmt.Errorf("its template has %v, and its status is %+v", d.Spec.Template.Annotations, d.Status)
		}
		return hasPods(c, d, 1)
	})
	require.Equal(t, before.Spec, awaitNoSurgeRecord(c, before).Spec)
}

// quotaOf limits a resource in the test's namespace, and returns once the limit is in force.
func quotaOf(c *e2e.Cluster, name corev1.ResourceName, limit string) *corev1.ResourceQuota {
	quota := e2e.Create(c, &corev1.ResourceQuota{
		ObjectMeta: metav1.ObjectMeta{Namespace: c.Name, Name: "tight"},
		Spec:       corev1.ResourceQuotaSpec{Hard: corev1.ResourceList{name: resource.MustParse(limit)}},
	})
	return e2e.AwaitState(c, quota, "has been counted", func(q *corev1.ResourceQuota) bool { return len(q.Status.Used) > 0 })
}

func TestASurgeThatLosesItsRemovalIsUndone(t *testing.T) {
	t.Parallel()
	cancel := func(_ *testing.T, c *e2e.Cluster, s stuckSurge) {
		c.MustKubectl("label", "node", s.node, v1alpha1.LabelPhase+"-")
	}
	for name, story := range map[string]struct {
		opts []e2e.PodOption
		end  func(*testing.T, *e2e.Cluster, stuckSurge)
	}{
		"cancelled":              {nil, cancel},
		"after an earlier surge": {[]e2e.PodOption{e2e.PodAnnotation(v1alpha1.AnnotationSurge, "gone@2026-01-02T03:04:05Z")}, cancel},
		"policy deleted": {nil, func(_ *testing.T, c *e2e.Cluster, _ stuckSurge) {
			c.MustKubectl("delete", "terminationpolicy", c.Name)
		}},
		"node vanished": {nil, func(t *testing.T, c *e2e.Cluster, s stuckSurge) {
			require.NoError(t, c.ClientAs(e2e.NodeController).Delete(t.Context(), e2e.NodeNamed(s.node)))
		}},
	} {
		t.Run(name, func(t *testing.T) {
			c := e2e.New(t, surging)
			s := startStuckSurge(c, story.opts...)

			story.end(t, c, s)

			awaitRestored(t, c, s.web)
			c.RequireUndisturbed(s.old)
		})
	}
}

func TestACancelLeavesSomebodyElsesRolloutAlone(t *testing.T) {
	c := e2e.New(t, surging)
	s := startStuckSurge(c)
	edited := e2e.Edit(c, s.web, func(d *appsv1.Deployment) { d.Spec.Template.Spec.NodeSelector["disk"] = "none" })
	e2e.AwaitState(c, s.web, "rolls out the edit", func(d *appsv1.Deployment) bool { return d.Status.ObservedGeneration >= edited.Generation })

	c.MustKubectl("label", "node", s.node, v1alpha1.LabelPhase+"-")

	require.Equal(t, edited.Spec, awaitNoSurgeRecord(c, s.web).Spec)
}

// An undo copies a ReplicaSet's annotations back to its Deployment, and a surge's record is among them.
func TestARolloutUndoToASurgeIsLeftAlone(t *testing.T) {
	c := e2e.New(t, surging)
	s := startStuckSurge(c, e2e.StartsAfter(2*time.Second))
	s.finish(t, c)
	surged := awaitNoSurgeRecord(c, s.web)
	c.MustKubectl("set", "env", "deployment", s.web.Name, "-n", c.Name, "RELEASE=2")
	c.MustKubectl("rollout", "status", "deployment", s.web.Name, "-n", c.Name)

	c.MustKubectl("rollout", "undo", "deployment", s.web.Name, "-n", c.Name)

	require.Equal(t, surged.Spec, awaitNoSurgeRecord(c, s.web).Spec)
}

func TestARefusedSurgeIsQuotedAndFallsBackToEviction(t *testing.T) {
	t.Parallel()
	for _, limited := range []corev1.ResourceName{"pods", "count/replicasets.apps"} {
		t.Run(string(limited), func(t *testing.T) {
			c := e2e.New(t, surging)
			node := c.Node()
			web := c.Deployment(1)
			old := c.Pods(web)[0]
			c.Node()
			quotaOf(c, limited, "1")

			c.Delete(node)

			c.AwaitBlocked(node, v1alpha1.CauseSurge, web.Name, "exceeded quota: tight")
			c.AwaitGone(node)
			c.AwaitEvent(node, "Caution", old.Name, "exceeded quota: tight")
			awaitRestored(t, c, web)
		})
	}
}

func TestASurgeIsFollowedAndUndoneAcrossRestarts(t *testing.T) {
	c := e2e.Exclusive(t, surging)
	failing := c.Node()
	refused := c.Deployment(1)
	budget := c.Budget(refused, e2e.MinAvailable(1))
	quota := quotaOf(c.Cluster, "pods", "1")
	c.Delete(failing)
	c.AwaitBlocked(failing, v1alpha1.CauseDisruptionBudget, "exceeded quota: tight")
	require.NoError(t, c.Client.Delete(t.Context(), quota))
	restored := e2e.Get(c.Cluster, refused)
	require.Equal(t, refused.Spec, restored.Spec)
	cancelled := startStuckSurge(c.Cluster)

	c.Controller().Kill()
	c.MustKubectl("label", "node", cancelled.node, v1alpha1.LabelPhase+"-")
	c.StartController()

	awaitRestored(t, c.Cluster, cancelled.web)
	c.RequireUndisturbed(cancelled.old)
	c.Node()
	e2e.Edit(c.Cluster, budget, e2e.MinAvailable(0))
	c.AwaitGone(failing)
	awaitRestored(t, c.Cluster, refused)
	const revision = "deployment.kubernetes.io/revision"
	require.Equal(t, restored.Annotations[revision], e2e.Get(c.Cluster, refused).Annotations[revision], "it was not surged again")
}

// The admission policy of an earlier release lets Sundown set its annotation, but not remove it.
func TestARefusedRestoreIsReportedAndDoesNotHoldTheDrain(t *testing.T) {
	c := e2e.New(t, surging)
	probe := e2e.Create(c, &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: c.Name, Name: "probe"}, Spec: appsv1.DeploymentSpec{
		Replicas: new(int32(0)), Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": "probe"}},
		Template: corev1.PodTemplateSpec{
			ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"app": "probe"}, Annotations: map[string]string{"a": "b"}}, Spec: c.NewPod("").Spec,
		},
	}})
	dropAnnotation := func() error {
		drop := client.RawPatch(types.MergePatchType, []byte(`{"spec":{"template":{"metadata":{"annotations":null}}}}`))
		return c.Client.Patch(t.Context(), probe.DeepCopy(), drop, client.DryRunAll)
	}
	lift := denyByPolicy(t, c, []string{"deployments"}, fmt.Sprintf("request.operation == 'UPDATE' && request.namespace == %q && ", c.Name)+
		"oldObject.spec.template.metadata.?annotations.orValue({}).exists(k, !(k in object.spec.template.metadata.?annotations.orValue({})))", dropAnnotation)
	s := startStuckSurge(c)

	e2e.Edit(c, s.web, func(d *appsv1.Deployment) { d.Spec.ProgressDeadlineSeconds = new(int32(1)) })

	c.AwaitGone(s.node)
	c.AwaitEvent(s.node, "Caution", "could not be restored", "denied by the test")
	lift()
	c.Poll("the admission policy is lifted", dropAnnotation)
	c.MustKubectl("label", "deployment", s.web.Name, "-n", c.Name, "changed=true") // to cut the backoff short
	require.Equal(t, s.web.Spec.Template, awaitNoSurgeRecord(c, s.web).Spec.Template)
}

func TestASurgeIsUndoneWhileItsPodIsProtected(t *testing.T) {
	c := e2e.New(t, surging)
	s := startStuckSurge(c)

	c.MustKubectl("annotate", "pod", s.old.Name, "-n", c.Name, v1alpha1.AnnotationDoNotDisrupt+"=true")

	c.AwaitBlocked(s.node, v1alpha1.CauseDoNotDisrupt, s.old.Name)
	awaitRestored(t, c, s.web)
	c.RequireUndisturbed(s.old)

	c.MustKubectl("annotate", "pod", s.old.Name, "-n", c.Name, v1alpha1.AnnotationDoNotDisrupt+"-")
	c.AwaitBlocked(s.node, v1alpha1.CauseSurge, "is Pending")
	s.finish(t, c)
}

func TestASurgeWaitsForTheOwnersRollout(t *testing.T) {
	c := e2e.New(t, surging)
	node := c.Node()
	web := c.Deployment(1)
	old := c.Pods(web)[0]
	c.Node()
	release := e2e.Edit(c, web, func(d *appsv1.Deployment) { d.Spec.Template.Spec.NodeSelector["disk"] = "none" })
	pending := awaitPending(c, web)

	c.Delete(node)

	c.AwaitBlocked(node, v1alpha1.CauseSurge, pending.Name)
	require.Equal(t, release.Spec, e2e.Get(c, web).Spec, "a surge would roll the unfinished release out again")
	c.RequireUndisturbed(old)
	c.MustKubectl("rollout", "undo", "deployment", web.Name, "-n", c.Name)
	c.AwaitGone(node)
	require.Equal(t, web.Spec.Template.Spec, e2e.Get(c, web).Spec.Template.Spec)
}

func TestAWaitForTheOwnersRolloutKeepsTheOldPod(t *testing.T) {
	t.Parallel()
	for name, change := range map[string]func(*appsv1.Deployment){
		"scaled up": func(d *appsv1.Deployment) { d.Spec.Replicas = new(int32(2)) },
		"paused":    func(d *appsv1.Deployment) { d.Spec.Paused = true },
		"opted out": func(d *appsv1.Deployment) { d.Annotations[v1alpha1.AnnotationSurge] = "false" },
	} {
		t.Run(name, func(t *testing.T) {
			c := e2e.New(t, surging)
			s := stuckSurge{node: c.Node(), web: c.Deployment(1, e2e.StartsAfter(2*time.Second))}
			s.old = c.Pods(s.web)[0]
			c.MustKubectl("taint", "node", s.node, "e2e.test/full:NoSchedule")
			c.MustKubectl("set", "env", "deployment", s.web.Name, "-n", c.Name, "RELEASE=2")
			pending := awaitPending(c, s.web)
			c.Delete(s.node)
			c.AwaitBlocked(s.node, v1alpha1.CauseSurge, pending.Name)

			e2e.Edit(c, s.web, change)

			s.finish(t, c)
		})
	}
}

func TestARefusedWithdrawalOfASurgeIsReported(t *testing.T) {
	c := e2e.New(t, surging)
	s := startStuckSurge(c)
	sundown := c.AsSundown()
	lift := denyByPolicy(t, c, []string{"deployments"},
		fmt.Sprintf("request.operation == 'UPDATE' && request.namespace == %q && request.userInfo.username == %q", c.Name, sundown.Name), func() error {
			return sundown.Patch(t.Context(), s.web.DeepCopy(), client.RawPatch(types.MergePatchType, []byte(`{}`)), client.DryRunAll)
		})

	c.MustKubectl("annotate", "pod", s.old.Name, "-n", c.Name, v1alpha1.AnnotationDoNotDisrupt+"=true")

	c.AwaitBlocked(s.node, v1alpha1.CauseDoNotDisrupt, s.old.Name, "could not be undone", "denied by the test")
	lift()
	awaitRestored(t, c, s.web)
	c.RequireUndisturbed(s.old)
}
