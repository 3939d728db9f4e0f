package drain

import (
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/internal/surge"
)

func TestOnlyADeploymentThatCanStartASecondPodIsRolled(t *testing.T) {
	type deployment = appsv1.Deployment
	same := func(*deployment) {}
	mounts := func(claim string) podOption {
		return func(p *corev1.Pod) {
			p.Spec.Volumes = []corev1.Volume{{VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim}}}}
		}
	}
	claim := func(mode corev1.PersistentVolumeAccessMode) *corev1.PersistentVolumeClaim {
		return &corev1.PersistentVolumeClaim{Spec: corev1.PersistentVolumeClaimSpec{AccessModes: []corev1.PersistentVolumeAccessMode{mode}}}
	}
	for name, c := range map[string]struct {
		pod    corev1.Pod
		change func(*deployment)
		want   Action
		warns  bool
	}{
		"the defaults":             {newPod("p"), same, ActionRoll, false},
		"a shared volume":          {newPod("p", mounts("shared")), same, ActionRoll, false},
		"a disk":                   {newPod("p", mounts("disk")), same, ActionEvict, true},
		"unready":                  {newPod("p", unready), same, ActionEvict, false},
		"came back":                {newPod("p", annotated(v1alpha1.AnnotationSurge, "removal")), same, ActionEvict, true},
		"two replicas":             {newPod("p"), func(d *deployment) { d.Spec.Replicas = new(int32(2)) }, ActionEvict, false},
		"paused":                   {newPod("p"), func(d *deployment) { d.Spec.Paused = true }, ActionEvict, true},
		"recreate":                 {newPod("p"), func(d *deployment) { d.Spec.Strategy = appsv1.DeploymentStrategy{Type: "Recreate"} }, ActionEvict, true},
		"stops first":              {newPod("p"), func(d *deployment) { d.Spec.Strategy.RollingUpdate.MaxUnavailable = new(intstr.FromInt32(1)) }, ActionEvict, true},
		"opted out":                {newPod("p"), func(d *deployment) { d.Annotations = surgeKey("'No'") }, ActionEvict, true},
		"opted in":                 {newPod("p"), func(d *deployment) { d.Annotations = surgeKey("true") }, ActionRoll, false},
		"an empty opt-out":         {newPod("p"), func(d *deployment) { d.Labels = surgeKey("") }, ActionEvict, true},
		"the pod opted out":        {newPod("p", annotated(v1alpha1.AnnotationSurge, "false")), same, ActionEvict, true},
		"an earlier surge":         {newPod("p"), func(d *deployment) { d.Spec.Template.Annotations = surgeKey("a@1") }, ActionRoll, false},
		"misspelt on the template": {newPod("p"), func(d *deployment) { d.Spec.Template.Annotations = surgeKey("flase") }, ActionRoll, true},
		"stalled": {newPod("p"), func(d *deployment) {
			d.Status.Conditions = []appsv1.DeploymentCondition{{Type: appsv1.DeploymentProgressing, Status: corev1.ConditionFalse}}
		}, ActionEvict, true},
	} {
		d, quarter := &deployment{}, new(intstr.FromString("25%"))
		d.Spec.Strategy = appsv1.DeploymentStrategy{Type: "RollingUpdate", RollingUpdate: &appsv1.RollingUpdateDeployment{MaxSurge: quarter, MaxUnavailable: quarter}}
		c.change(d)
		s := snapshotOf(c.pod)
		s.Deployments = map[types.UID]*deployment{"p": d}
		s.Claims = map[types.NamespacedName]*corev1.PersistentVolumeClaim{
			{Namespace: "shop", Name: "shared"}: claim(corev1.ReadWriteMany), {Namespace: "shop", Name: "disk"}: claim(corev1.ReadWriteOnce),
		}
		plan := NewPlan(noon, s, Progress{Removal: "removal"})
		if moves := plan.Next(nil).Moves; len(moves) != 1 || moves[0].Action != c.want || (len(plan.Warnings) > 0) != c.warns {
			t.Errorf("%s: got %+v with warnings %q; want %s, warning: %t", name, moves, plan.Warnings, c.want, c.warns)
		}
	}
}

func surgeKey(value string) map[string]string {
	return map[string]string{v1alpha1.AnnotationSurge: value}
}

// surged returns a Deployment that the removal has rolled, and whose new pod is starting.
func surged(removal string) *appsv1.Deployment {
	d := &appsv1.Deployment{Status: appsv1.DeploymentStatus{Replicas: 2, UpdatedReplicas: 1, AvailableReplicas: 1}}
	d.Spec.Strategy = appsv1.DeploymentStrategy{Type: "RollingUpdate", RollingUpdate: &appsv1.RollingUpdateDeployment{
		MaxSurge: new(intstr.FromInt32(1)), MaxUnavailable: new(intstr.FromInt32(0)),
	}}
	d.Annotations = map[string]string{v1alpha1.AnnotationSurgeState: surge.Begin(d, removal).String()}
	d.Spec.Template.Annotations = surgeKey(removal)
	return d
}

func TestWhatEndsASurgeThatHasBegun(t *testing.T) {
	type deployment = appsv1.Deployment
	const removal = "node@1"
	stalled := func(ago time.Duration) func(*deployment) {
		return func(d *deployment) {
			d.Status.Conditions = []appsv1.DeploymentCondition{
				{Type: appsv1.DeploymentProgressing, Status: corev1.ConditionFalse, LastTransitionTime: metav1.NewTime(noon.Add(-ago))},
			}
		}
	}
	restored := func(ago time.Duration, replicas int32) func(*deployment) {
		return func(d *deployment) {
			record, _ := surge.Read(d)
			record.Failure = surge.Failure{Reason: "it broke", At: noon.Add(-ago)}
			d.Annotations[v1alpha1.AnnotationSurgeState], d.Spec.Template.Annotations, d.Status.Replicas = record.String(), nil, replicas
		}
	}
	for name, c := range map[string]struct {
		change  func(*deployment)
		evicted bool
		says    string
		wakes   bool
	}{
		"a new strategy":             {func(d *deployment) { d.Spec.Strategy = appsv1.DeploymentStrategy{Type: "Recreate"} }, false, "is starting", false},
		"more replicas":              {func(d *deployment) { d.Spec.Replicas = new(int32(3)) }, false, "is starting", false},
		"more replicas, one Ready":   {func(d *deployment) { d.Spec.Replicas, d.Status.AvailableReplicas = new(int32(3)), 2 }, true, "another Ready pod", false},
		"the rollout is ending":      {func(d *deployment) { d.Status.AvailableReplicas = 2 }, false, "is starting", false},
		"begun by an older release":  {func(d *deployment) { d.Annotations, d.Spec.Paused = nil, true }, false, "is paused", false},
		"a new template":             {func(d *deployment) { d.Spec.Template.Annotations = nil }, false, "is starting", false},
		"reverted":                   {func(d *deployment) { d.Spec.Template.Annotations, d.Status.Replicas = nil, 1 }, true, "took the annotation", false},
		"stalled, not yet restored":  {stalled(time.Second), false, "has stalled", true},
		"stalled, never restored":    {stalled(restoreTimeout), true, "has stalled", false},
		"restored, rolling back":     {restored(time.Second, 2), false, "it broke", true},
		"restored, slow to do so":    {restored(rollbackTimeout, 2), true, "it broke", false},
		"restored, and rolled back":  {restored(time.Second, 1), true, "it broke", false},
		"another removal's, running": {func(d *deployment) { *d = *surged("other@1") }, false, "is starting", false},
	} {
		s := snapshotOf(newPod("p"))
		s.Deployments = map[types.UID]*deployment{"p": surged(removal)}
		c.change(s.Deployments["p"])
		plan := NewPlan(noon, s, Progress{Removal: removal})
		pass := plan.Next(nil)

		said := strings.Join(plan.Warnings, "\n")
		if !c.evicted && len(pass.Blockers) == 1 {
			said = pass.Blockers[0].Message
		}
		if evicted := len(pass.Moves) == 1 && pass.Moves[0].Action == ActionEvict; evicted != c.evicted || (!evicted && len(pass.Moves) > 0) {
			t.Errorf("%s: got the moves %+v, want an eviction: %t", name, pass.Moves, c.evicted)
		}
		if !strings.Contains(said, c.says) || (!c.evicted && pass.WakeAt.IsZero() == c.wakes) {
			t.Errorf("%s: says %q and wakes at %s; want %q, and a timer: %t", name, said, pass.WakeAt, c.says, c.wakes)
		}
	}
}

func TestScaleDownSurgesOnlyWhereASecondPodSatisfiesTheBudget(t *testing.T) {
	type rule = policyv1.PodDisruptionBudgetSpec
	for name, c := range map[string]struct {
		rule    rule
		desired int32
		stays   bool
	}{
		"minAvailable: 1":    {rule{MinAvailable: new(intstr.FromInt32(1))}, 1, false},
		"minAvailable: 2":    {rule{MinAvailable: new(intstr.FromInt32(2))}, 2, true},
		"minAvailable: 100%": {rule{MinAvailable: new(intstr.FromString("100%"))}, 1, true},
		"maxUnavailable: 0":  {rule{MaxUnavailable: new(intstr.FromInt32(0))}, 1, true},
		"maxUnavailable: 0%": {rule{MaxUnavailable: new(intstr.FromString("0%"))}, 1, true},
	} {
		budget := newBudget(1, c.desired)
		budget.Spec.MinAvailable, budget.Spec.MaxUnavailable, budget.Status.ExpectedPods = c.rule.MinAvailable, c.rule.MaxUnavailable, 1
		s := snapshotOf(newPod("p"))
		s.Budgets = []policyv1.PodDisruptionBudget{*budget}
		s.Deployments = map[types.UID]*appsv1.Deployment{"p": {Spec: appsv1.DeploymentSpec{Strategy: surged("a@1").Spec.Strategy}}}
		if refusals := NewPlan(noon, s, Progress{}).Refusals(); (len(refusals) > 0) != c.stays {
			t.Errorf("%s: got %+v, want the node to stay: %t", name, refusals, c.stays)
		}
	}
}

func TestAPodThatAwaitsTheOwnersRolloutIsKeptWhileThatRuns(t *testing.T) {
	type deployment = appsv1.Deployment
	for name, c := range map[string]struct {
		change  func(*deployment)
		evicted bool
	}{
		"paused":                   {func(d *deployment) { d.Spec.Paused = true }, false},
		"more replicas":            {func(d *deployment) { d.Spec.Replicas = new(int32(2)) }, false},
		"more replicas, one Ready": {func(d *deployment) { d.Spec.Replicas, d.Status.AvailableReplicas = new(int32(3)), 2 }, true},
		"undone and paused":        {func(d *deployment) { d.Spec.Paused, d.Status.Replicas = true, 1 }, true},
		"stalled": {func(d *deployment) {
			d.Status.Conditions = []appsv1.DeploymentCondition{{Type: appsv1.DeploymentProgressing, Status: corev1.ConditionFalse}}
		}, true},
	} {
		s, d := snapshotOf(newPod("p")), surged("")
		d.Annotations, d.Spec.Template.Annotations = nil, nil
		s.Deployments = map[types.UID]*deployment{"p": d}
		next := func() Pass { return NewPlan(noon, s, Progress{Removal: "node@1"}).Next(nil) }
		removal := &v1alpha1.Removal{AwaitsRollout: next().AwaitsRollout}
		if err := v1alpha1.WriteState(s.Node, v1alpha1.State{Phase: v1alpha1.PhaseDraining, Removal: removal}); err != nil {
			t.Fatal(err)
		}

		c.change(d)

		if pass := next(); (len(pass.Moves) > 0) != c.evicted || (!c.evicted && pass.AwaitsRollout != "p") {
			t.Errorf("%s: got %+v, want an eviction: %t", name, pass, c.evicted)
		}
	}
}
