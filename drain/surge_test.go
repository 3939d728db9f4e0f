package drain

import (
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/sundown-dev/sundown/api/v1alpha1"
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
		"the defaults":    {newPod("p"), same, ActionRoll, false},
		"a shared volume": {newPod("p", mounts("shared")), same, ActionRoll, false},
		"a disk":          {newPod("p", mounts("disk")), same, ActionEvict, true},
		"unready":         {newPod("p", unready), same, ActionEvict, false},
		"came back":       {newPod("p", annotated(v1alpha1.AnnotationSurge, "removal")), same, ActionEvict, true},
		"two replicas":    {newPod("p"), func(d *deployment) { d.Spec.Replicas = new(int32(2)) }, ActionEvict, false},
		"paused":          {newPod("p"), func(d *deployment) { d.Spec.Paused = true }, ActionEvict, true},
		"recreate":        {newPod("p"), func(d *deployment) { d.Spec.Strategy = appsv1.DeploymentStrategy{Type: "Recreate"} }, ActionEvict, true},
		"stops first":     {newPod("p"), func(d *deployment) { d.Spec.Strategy.RollingUpdate.MaxUnavailable = new(intstr.FromInt32(1)) }, ActionEvict, true},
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
