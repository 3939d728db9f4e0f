package drain

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sundown-dev/sundown/api/v1alpha1"
)

func startedAgo(ago time.Duration) podOption {
	return func(p *corev1.Pod) { p.Status.StartTime = &metav1.Time{Time: noon.Add(-ago)} }
}

// planOfCached plans for one pod, with only those annotations that a cache keeps.
func planOfCached(options ...podOption) Plan {
	pod := newPod("p", options...)
	pod.Annotations = Markers(&pod)
	return NewPlan(noon, snapshotOf(pod), Progress{})
}

func TestWhateverProtectsDoesSoAsALabelOrAnAnnotation(t *testing.T) {
	for _, mark := range []func(key, value string) podOption{labelled, annotated} {
		for _, m := range [][2]string{
			{v1alpha1.LabelDrain, "wait-completed"}, {v1alpha1.LabelDrain, "WaitCompleted"},
			{clusterAPIDrain, "wait-completed"}, {clusterAPIDrain, "waitcompleted"}, {karpenterDoNotDisrupt, "1h"},
		} {
			plan := planOfCached(mark(m[0], m[1]), startedAgo(time.Minute))
			assert.Equal(t, Wait, plan.Pods[0].Treatment, m)
			assert.Empty(t, plan.Warnings, m)
		}
		unsafe := mark(autoscalerSafeToEvict, "false")
		assert.Len(t, planOfCached(unsafe).Protections(), 1)
		assert.Len(t, planOfCached(unsafe, labelled(v1alpha1.LabelDrain, "skip")).Protections(), 1, "a skipped pod ends with its node")
		assert.Empty(t, planOfCached(unsafe, ownedBy("DaemonSet")).Protections())
	}
	assert.Len(t, planOfCached(annotated(autoscalerSafeToEvict, "true"), labelled(autoscalerSafeToEvict, "false")).Protections(), 1)
}

func TestWhateverWeakensProtectionCountsOnlyInItsOwnPlace(t *testing.T) {
	skipped := planOfCached(annotated(v1alpha1.LabelDrain, "skip"))
	assert.Equal(t, Evict, skipped.Pods[0].Treatment)
	assert.Equal(t, []string{"pod shop/p: annotation sundown.dev/drain=skip is ignored; make it a label"}, skipped.Warnings)
	assert.Len(t, planOfCached(unowned, labelled(autoscalerSafeToEvict, "true")).Protections(), 1)
}

func TestKarpentersDurationCountsFromThePodsStart(t *testing.T) {
	for name, c := range map[string]struct {
		options []podOption
		want    Treatment
		ends    time.Time
	}{
		"over":            {[]podOption{annotated(karpenterDoNotDisrupt, "5s"), startedAgo(10 * time.Second)}, Evict, time.Time{}},
		"just over":       {[]podOption{annotated(karpenterDoNotDisrupt, "5s"), startedAgo(5 * time.Second)}, Evict, time.Time{}},
		"running":         {[]podOption{annotated(karpenterDoNotDisrupt, ` "1H30m" `), startedAgo(time.Hour)}, Wait, noon.Add(30 * time.Minute)},
		"not started":     {[]podOption{annotated(karpenterDoNotDisrupt, "5s")}, Wait, time.Time{}},
		"no unit":         {[]podOption{annotated(karpenterDoNotDisrupt, "5"), startedAgo(time.Hour)}, Wait, time.Time{}},
		"our own key":     {[]podOption{annotated(v1alpha1.AnnotationDoNotDisrupt, "5s"), startedAgo(time.Hour)}, Wait, time.Time{}},
		"another remains": {[]podOption{annotated(karpenterDoNotDisrupt, "5s"), labelled(karpenterDoNotDisrupt, "true"), startedAgo(time.Hour)}, Wait, time.Time{}},
		"skipped after":   {[]podOption{annotated(karpenterDoNotDisrupt, "5s"), labelled(v1alpha1.LabelDrain, "skip"), startedAgo(time.Hour)}, Stay, time.Time{}},
	} {
		plan := planOfCached(c.options...)
		assert.Equal(t, c.want, plan.Pods[0].Treatment, name)
		assert.Equal(t, c.want == Wait, len(plan.Protections()) > 0, name)
		assert.Equal(t, c.ends, plan.ProtectionEnds(), name)
	}
}

func TestKarpentersDurationMeansNothingOnANode(t *testing.T) {
	for value, protections := range map[string]int{"true": 1, "ture": 1, "1h": 0} {
		s := snapshotOf()
		s.Node.Annotations = map[string]string{karpenterDoNotDisrupt: value}
		assert.Len(t, NewPlan(noon, s, Progress{}).Protections(), protections, value)
	}
}

func TestAnUnknownKeyOfOursOnAPodIsReported(t *testing.T) {
	for key, reported := range map[string]bool{
		"sundown.dev/do-not-disturb": true, "Sundown.dev/do-not-disrupt": true, "pre-drain.sundown.dev/backup": true,
		"sundown.dev/surge": false, "sundown.dev/surge-of": true, "notsundown.dev/x": false,
	} {
		for _, mark := range []podOption{labelled(key, "true"), annotated(key, "true")} {
			assert.Equal(t, reported, strings.Contains(strings.Join(planOfCached(mark).Warnings, " "), key+" is unknown"), key)
		}
	}
}
