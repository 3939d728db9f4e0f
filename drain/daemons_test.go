package drain

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sundown-dev/sundown/api/v1alpha1"
)

func newDaemonPod(name string, options ...podOption) corev1.Pod {
	return newPod(name, append(options, ownedBy("DaemonSet"), tolerant)...)
}

func mounting(source corev1.VolumeSource) podOption {
	return func(p *corev1.Pod) { p.Spec.Volumes = append(p.Spec.Volumes, corev1.Volume{VolumeSource: source}) }
}

func stoppingDaemons(pods ...corev1.Pod) *Snapshot {
	s := snapshotOf(pods...)
	s.Settings.DaemonPods = v1alpha1.DaemonPodsStop
	return s
}

func TestWhichDaemonPodsAreStopped(t *testing.T) {
	pods := []corev1.Pod{
		newDaemonPod("plain"), newDaemonPod("asks", annotated(autoscalerEvictDaemons, " True")), newDaemonPod("labelled", labelled(autoscalerEvictDaemons, "true")),
		newDaemonPod("opts-out", annotated(autoscalerEvictDaemons, "false")), newDaemonPod("opts-out-by-label", labelled(autoscalerEvictDaemons, "false")),
		newDaemonPod("unreadable", annotated(autoscalerEvictDaemons, "flase")), newDaemonPod("skip", labelled(v1alpha1.LabelDrain, "skip")),
		newDaemonPod("protected", doNotDisrupt), newDaemonPod("own", ours),
		newPod("mirror", annotated(corev1.MirrorPodAnnotationKey, "x"), annotated(autoscalerEvictDaemons, "true")),
	}
	for i := range pods {
		pods[i].Annotations = Markers(&pods[i])
	}
	for s, want := range map[*Snapshot][]string{snapshotOf(pods...): {"asks"}, stoppingDaemons(pods...): {"asks", "labelled", "plain"}} {
		plan := NewPlan(noon, s, Progress{})
		assert.Zero(t, plan.Left(), "the node counts as empty")
		assert.Empty(t, moved(plan.Next(nil)))
		assert.Equal(t, want, moved(plan.Daemons(noon).Next(nil)))
	}
}

func TestACSINodePluginOutlivesTheOtherDaemonPodsHoweverLongTheyTake(t *testing.T) {
	pods := []corev1.Pod{
		newDaemonPod("cache", systemCritical, mounting(corev1.VolumeSource{CSI: &corev1.CSIVolumeSource{}})), newDaemonPod("p"),
		newDaemonPod("plugin", mounting(corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: "/var/lib/kubelet/plugins_registry/"}})),
	}
	daemons := func(pods []corev1.Pod) Plan { return NewPlan(noon, stoppingDaemons(pods...), Progress{}).Daemons(noon) }
	for i := range pods {
		assert.Equal(t, []string{pods[i].Name}, moved(daemons(pods[i:]).Next(nil)))
		assert.Equal(t, i == 0, daemons(pods[i:]).WaitsForVolumeUser())
	}
	assert.Empty(t, moved(daemons(pods[1:]).Next(evictionOf(refusedAt(noon.Add(-time.Hour))))))
}

func TestADaemonPodIsLeftWhereStoppingItWouldNeverEnd(t *testing.T) {
	returned := stoppingDaemons(newDaemonPod("p", func(p *corev1.Pod) { p.CreationTimestamp = metav1.Time{Time: noon} }))
	dead := stoppingDaemons(newDaemonPod("p"))
	dead.Node.Status.Conditions[0].Status = corev1.ConditionUnknown
	for why, s := range map[string]*Snapshot{
		"it got past the seal": returned, "its kubelet does not report": dead, "it is stuck": stoppingDaemons(newDaemonPod("p", deleted(time.Hour, 30))),
	} {
		daemons := NewPlan(noon, s, Progress{}).Daemons(noon.Add(-time.Second))
		assert.Zero(t, daemons.Left(), why)
		if assert.Len(t, daemons.Warnings, 1, why) {
			assert.Contains(t, daemons.Warnings[0], why)
		}
	}
}
