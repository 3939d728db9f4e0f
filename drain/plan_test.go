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

func TestADeadlineLeavesEachPodAllTheGraceThatItCan(t *testing.T) {
	protected := annotated(v1alpha1.AnnotationDoNotDisrupt, "true")
	for name, c := range map[string]struct {
		pod   corev1.Pod
		left  time.Duration
		grace int64 // 0: not deleted
		wake  time.Duration
	}{
		"not yet":           {newPod("p", protected), 100 * time.Second, 0, 70 * time.Second},
		"just in time":      {newPod("p", protected), 30 * time.Second, 30, 0},
		"a late timer":      {newPod("p"), 29900 * time.Millisecond, 30, 0},
		"what is left":      {newPod("p"), 10 * time.Second, 10, 0},
		"long past":         {newPod("p"), -time.Hour, 1, 0},
		"no grace":          {newPod("p", func(p *corev1.Pod) { p.Spec.TerminationGracePeriodSeconds = new(int64) }), 0, 1, 0},
		"stopping too late": {newPod("p", deleted(20*time.Second, 600)), time.Minute, 80, 0},
		"stopping in time":  {newPod("p", deleted(20*time.Second, 30)), time.Minute, 0, 0},
		"our own":           {newPod("p", ours), -time.Hour, 0, 0},
	} {
		pass := NewPlan(noon, snapshotOf(c.pod), Progress{Deadline: noon.Add(c.left)}).Next(nil)
		i := slices.IndexFunc(pass.Moves, func(m Move) bool { return m.Action == ActionDelete })
		if (i >= 0) != (c.grace > 0) || (i >= 0 && pass.Moves[i].GraceSeconds != c.grace) {
			t.Errorf("%s: got %+v, want a grace of %d", name, pass.Moves, c.grace)
		}
		if c.wake > 0 && !pass.WakeAt.Equal(noon.Add(c.wake)) {
			t.Errorf("%s: wakes at %s, want %s after noon", name, pass.WakeAt, c.wake)
		}
	}
}
