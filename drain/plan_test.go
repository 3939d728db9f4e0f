package drain

import (
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/sundown-dev/sundown/api/v1alpha1"
)

func TestEachKindOfPodGetsItsTreatment(t *testing.T) {
	protected := annotated(v1alpha1.AnnotationDoNotDisrupt, " Yes ")
	for want, pods := range map[Treatment][]corev1.Pod{
		Ignore: {newPod("succeeded", inPhase(corev1.PodSucceeded), protected), newPod("failed", inPhase(corev1.PodFailed))},
		Stay: {
			newPod("daemon", ownedBy("DaemonSet"), protected), newPod("mirror", annotated(corev1.MirrorPodAnnotationKey, "x")),
			newPod("skip", labelled(v1alpha1.LabelDrain, "Skip")), newPod("cluster-api", labelled(clusterAPIDrain, "skip")),
		},
		Wait: {
			newPod("protected", protected), newPod("karpenter", annotated(karpenterDoNotDisrupt, "true")),
			newPod("unreadable", annotated(v1alpha1.AnnotationDoNotDisrupt, "ture")), newPod("job", labelled(v1alpha1.LabelDrain, "wait-completed")),
			newPod("misspelt", labelled(v1alpha1.LabelDrain, "skp")), newPod("both", labelled(v1alpha1.LabelDrain, "skip"), protected),
		},
		Evict: {
			newPod("plain"), newPod("bare", unowned), newPod("off", annotated(v1alpha1.AnnotationDoNotDisrupt, "false")),
			newPod("autoscaler", annotated(autoscalerSafeToEvict, "false")),
		},
		Terminating: {newPod("long-grace", deleted(time.Hour, 7200), protected), newPod("overdue", deleted(89*time.Second, 30))},
		Stuck:       {newPod("stuck", deleted(90*time.Second, 30))},
	} {
		for _, pod := range NewPlan(noon, snapshotOf(pods...), Progress{}).Pods {
			if pod.Treatment != want {
				t.Errorf("%s: got %s, want %s", pod.Name, pod.Treatment, want)
			}
		}
	}
}

func TestBarePodsBlockWhereThePolicySaysSo(t *testing.T) {
	s := snapshotOf(newPod("bare", unowned))
	s.Settings.BarePods = v1alpha1.BarePodsBlock
	if pass := NewPlan(noon, s, Progress{}).Next(nil); len(pass.Moves) != 0 || len(pass.Blockers) != 1 || pass.Blockers[0].Cause != v1alpha1.CauseBarePod {
		t.Errorf("got %+v, want only a BarePod blocker", pass)
	}
}

func TestEachWaveGoesBeforeTheNextStarts(t *testing.T) {
	pods := []corev1.Pod{
		newPod("ordinary"), newPod("tolerant", tolerant),
		newPod("critical", systemCritical), newPod("critical-tolerant", systemCritical, tolerant), newPod("own", ours, systemCritical),
	}
	for i, next := range pods {
		pass := NewPlan(noon, snapshotOf(pods[i:]...), Progress{}).Next(nil)
		moves := slices.Concat(pass.Moves, pass.BehindSeal)
		if len(moves) != 1 || moves[0].UID != next.UID || len(pass.BehindSeal) != len(next.Spec.Tolerations) {
			t.Errorf("when %s is next: got %+v", next.Name, pass)
		}
	}
}
