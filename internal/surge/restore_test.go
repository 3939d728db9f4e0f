package surge

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sundown-dev/sundown/api/v1alpha1"
)

func TestOnlyASurgeThatIsOursAndHasNoReadyPodIsUndone(t *testing.T) {
	type deployment = appsv1.Deployment
	noon := time.Date(2030, 1, 2, 12, 0, 0, 0, time.UTC)
	condition := func(kind appsv1.DeploymentConditionType, status corev1.ConditionStatus, reason string, ago time.Duration) []appsv1.DeploymentCondition {
		return []appsv1.DeploymentCondition{{Type: kind, Status: status, Reason: reason, Message: "no", LastTransitionTime: metav1.NewTime(noon.Add(-ago))}}
	}
	podRefused := func(ago time.Duration, newPods int32) func(*deployment) {
		return func(d *deployment) {
			d.Status.Replicas, d.Status.UpdatedReplicas = 1+newPods, newPods
			d.Status.Conditions = condition(appsv1.DeploymentReplicaFailure, corev1.ConditionTrue, reasonPodRefused, ago)
		}
	}
	undo, forget := Step{Restore: true, Forget: true}, Step{Forget: true}
	giveUp := func(reason string) Step { return Step{Restore: true, Failure: &Failure{reason, noon}} }

	for name, c := range map[string]struct {
		change          func(*deployment)
		underway, ended Step
	}{
		"starting":             {func(*deployment) {}, Step{}, undo},
		"the new pod is Ready": {func(d *deployment) { d.Status.ReadyReplicas = 2 }, Step{}, Step{}},
		"the status is stale":  {func(d *deployment) { d.Generation++ }, Step{}, Step{}},
		"not yet seen": {func(d *deployment) {
			d.Generation, d.Annotations[annotationRevision], d.Status.Replicas = 1, "4", 1
		}, Step{}, undo},
		"finished": {func(d *deployment) { d.Status.Replicas = 1 }, forget, forget},
		"finished, and its pod has failed since": {func(d *deployment) {
			d.Status = appsv1.DeploymentStatus{Replicas: 1, UpdatedReplicas: 1, Conditions: condition(appsv1.DeploymentProgressing, corev1.ConditionTrue, reasonComplete, 0)}
		}, forget, forget},
		"the old pod was just deleted": {func(d *deployment) { d.Status = appsv1.DeploymentStatus{Replicas: 1, UpdatedReplicas: 1} }, Step{}, undo},
		"a later revision":             {func(d *deployment) { d.Annotations[annotationRevision] = "6" }, Step{}, forget},
		"another value":                {func(d *deployment) { d.Spec.Template.Annotations[v1alpha1.AnnotationSurge] = "false" }, Step{}, forget},
		"a fresh refusal":              {podRefused(time.Second, 0), Step{WakeAt: noon.Add(refusalGrace - time.Second)}, undo},
		"a lasting refusal":            {podRefused(refusalGrace, 0), giveUp("its new pod was refused (no)"), undo},
		"a further replica is refused": {podRefused(time.Hour, 1), Step{}, undo},
		"stalled": {func(d *deployment) {
			d.Status.Conditions = condition(appsv1.DeploymentProgressing, corev1.ConditionFalse, "ProgressDeadlineExceeded", 0)
		}, giveUp("its rollout has stalled"), undo},
	} {
		d := &deployment{Status: appsv1.DeploymentStatus{Replicas: 2, UpdatedReplicas: 1, ReadyReplicas: 1, AvailableReplicas: 1}}
		d.Annotations = map[string]string{annotationRevision: "4"}
		record := Begin(d, "node@1")
		d.Annotations[annotationRevision], d.Spec.Template.Annotations = "5", map[string]string{v1alpha1.AnnotationSurge: record.Removal}
		c.change(d)

		assert.Equal(t, c.underway, Next(noon, d, record, true), "%s, with its removal under way", name)
		assert.Equal(t, c.ended, Next(noon, d, record, false), "%s, after its removal", name)
	}
}

func TestOnlyAWholeRecordOfThisVersionIsRead(t *testing.T) {
	for raw, want := range map[string]bool{
		`{"version":1,"removal":"node@1","previous":"","revision":3}`: true,
		`{"version":2,"removal":"node@1"}`:                            false,
		`{"version":1,"removal":"node@1","revision":"3"}`:             false,
		`{"version":1}`: false, `null`: false, ``: false,
	} {
		record, found := Read(&appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{v1alpha1.AnnotationSurgeState: raw}}})
		if assert.Equal(t, want, found, raw) && found {
			assert.JSONEq(t, raw, record.String())
		}
	}
}
