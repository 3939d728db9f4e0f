package stories_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/e2e"
)

// lingers keeps an evicted pod terminating until it is given StopsAfter(0).
func lingers(pod *corev1.Pod) {
	e2e.Grace(time.Hour)(pod)
	e2e.StopsAfter(time.Hour)(pod)
}

func stuckSoon(spec *v1alpha1.TerminationPolicySpec) { spec.Drain.StuckAfter = "3s" }

func TestTheDrainGoesOnWhenAnAwaitedPodSucceeds(t *testing.T) {
	c := e2e.New(t)
	node := c.Node()
	job, free := c.Pod(node, e2e.PodLabel("sundown.dev/drain", "wait-completed")), c.Pod(node)
	c.Delete(node)
	c.AwaitBlocked(node, v1alpha1.CauseDoNotDisrupt, c.Name+"/"+job.Name, "wait-completed")
	e2e.AwaitDeleted(c, free)

	c.RequireOrder(c.Finish(job, corev1.PodSucceeded), c.AwaitPhase(node, "drained"))

	require.NotContains(t, evictionReplies(t, c, node), job.Name)
}

func TestProtectionIsReadAsPeopleTypeIt(t *testing.T) {
	c := e2e.New(t)
	node := c.Node()
	var protected []*corev1.Pod
	var details []string
	for detail, marker := range map[string]e2e.PodOption{
		"annotation sundown.dev/do-not-disrupt=true":                           e2e.PodAnnotation("sundown.dev/do-not-disrupt", "True"),
		"annotation sundown.dev/do-not-disrupt=yes":                            e2e.PodAnnotation("sundown.dev/do-not-disrupt", "yes"),
		"annotation sundown.dev/do-not-disrupt=true;":                          e2e.PodAnnotation("sundown.dev/do-not-disrupt", " true "),
		`annotation sundown.dev/do-not-disrupt has the unreadable value "tru"`: e2e.PodAnnotation("sundown.dev/do-not-disrupt", "tru"),
		"annotation karpenter.sh/do-not-disrupt=true":                          e2e.PodAnnotation("karpenter.sh/do-not-disrupt", "true"),
		"label cluster.x-k8s.io/drain=wait-completed":                          e2e.PodLabel("cluster.x-k8s.io/drain", "wait-completed"),
		`label sundown.dev/drain has the unreadable value "wait"`:              e2e.PodLabel("sundown.dev/drain", "wait"),
	} {
		pod := c.Pod(node, marker)
		protected, details = append(protected, pod), append(details, pod.Name+": "+detail)
	}
	unprotected := []*corev1.Pod{
		c.Pod(node, e2e.PodAnnotation("sundown.dev/do-not-disrupt", "False")),
		c.Pod(node, e2e.PodAnnotation("cluster-autoscaler.kubernetes.io/safe-to-evict", "false")),
	}

	c.Delete(node)
	for _, pod := range unprotected {
		e2e.AwaitDeleted(c, pod)
	}
	c.AwaitBlocked(node, v1alpha1.CauseDoNotDisrupt, details...)

	for _, pod := range protected {
		c.RequireUndisturbed(pod)
		e2e.Edit(c, pod, func(p *corev1.Pod) { p.Labels, p.Annotations = nil, nil })
		e2e.AwaitDeleted(c, pod)
	}
	c.AwaitGone(node)
}

func TestANodeWithOnlyAMirrorPodIsEmpty(t *testing.T) {
	c := e2e.New(t)
	node := c.Node()
	c.Pod(node, e2e.Mirror)

	c.Delete(node)

	require.Empty(t, evictionReplies(t, c, node))
	requireNeverBlockedInDrain(t, c, node)
}

func TestSkippedAndFinishedPodsAreLeftAlone(t *testing.T) {
	c := e2e.New(t)
	node := c.Node()
	c.Pod(node, e2e.PodLabel("sundown.dev/drain", "skip"))
	c.Pod(node, e2e.PodLabel("sundown.dev/drain", "Skip"))
	c.Pod(node, e2e.PodLabel("cluster.x-k8s.io/drain", "skip"))
	c.Finish(c.Pod(node, e2e.PodAnnotation("sundown.dev/do-not-disrupt", "true")), corev1.PodFailed)

	c.Delete(node)

	require.Empty(t, evictionReplies(t, c, node))
}

func TestWhatAnEvictionLosesIsAWarning(t *testing.T) {
	c := e2e.New(t)
	node := c.Node()
	bare := c.Pod(node, e2e.Bare)
	scratch := c.Pod(node, func(pod *corev1.Pod) {
		pod.Spec.Volumes = []corev1.Volume{{Name: "cache", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}}}
	})

	c.Delete(node)

	require.Equal(t, map[string][]int{bare.Name: {http.StatusCreated}, scratch.Name: {http.StatusCreated}}, evictionReplies(t, c, node))
	c.Poll("the node's events say what was lost", func() error {
		events := c.MustKubectl("get", "events", "-A", "--field-selector=involvedObject.name="+node)
		for _, warning := range []string{bare.Name + ": it has no controller", scratch.Name + ": the data in emptyDir cache will be lost"} {
			if !strings.Contains(events, warning) {
				return fmt.Errorf("none says %q", warning)
			}
		}
		return nil
	})
}

func TestAPolicyCanMakeBarePodsBlock(t *testing.T) {
	c := e2e.New(t, func(spec *v1alpha1.TerminationPolicySpec) { spec.Drain.BarePods = v1alpha1.BarePodsBlock })
	node := c.Node()
	bare := c.Pod(node, e2e.Bare)
	expendable := c.Pod(node, e2e.Bare, e2e.PodAnnotation("cluster-autoscaler.kubernetes.io/safe-to-evict", "true"))

	c.Delete(node)
	c.AwaitBlocked(node, v1alpha1.CauseBarePod, c.Name+"/"+bare.Name, "barePods")
	e2e.AwaitDeleted(c, expendable)
	c.RequireUndisturbed(bare)

	require.NoError(t, c.Client.Delete(t.Context(), bare))
	c.AwaitGone(node)
}

func TestAFinalizerThatNobodyClearsIsNamedAndOutwaited(t *testing.T) {
	c := e2e.New(t, func(spec *v1alpha1.TerminationPolicySpec) { spec.Drain.StuckAfter = "1h" })
	node := c.Node()
	pod := c.Pod(node, e2e.Grace(time.Second), func(pod *corev1.Pod) { pod.Finalizers = []string{"example.com/backup"} })
	// A live kubelet would mark the stopped pod Failed, and finished pods are ignored.
	e2e.Edit(c, e2e.NodeNamed(node), e2e.Dead)
	e2e.AwaitState(c, pod, "is unready", func(p *corev1.Pod) bool { return !e2e.IsReady(p) })

	c.Delete(node)
	c.AwaitBlocked(node, v1alpha1.CauseFinalizer, c.Name+"/"+pod.Name, "example.com/backup")
	c.EditPolicy(stuckSoon)

	c.AwaitGone(node)
	require.Equal(t, pod.Finalizers, e2e.Get(c, pod).Finalizers)
}

func TestADeadKubeletEndsTheWaitWithoutAForcedDeletion(t *testing.T) {
	c := e2e.New(t, stuckSoon)
	node := c.Node()
	pod := e2e.AwaitState(c, c.Pod(node, e2e.Grace(time.Second)), "is ready", e2e.IsReady)
	e2e.Edit(c, e2e.NodeNamed(node), e2e.Dead)
	e2e.AwaitState(c, pod, "is unready", func(p *corev1.Pod) bool { return !e2e.IsReady(p) })

	c.Delete(node)
	graceEnds := c.AwaitTerminating(pod).Object.DeletionTimestamp
	c.AwaitPhase(node, "drained")

	require.False(t, time.Now().Before(graceEnds.Add(3*time.Second)), "the wait ended before stuckAfter")
	require.Equal(t, map[string][]int{pod.Name: {http.StatusCreated}}, evictionReplies(t, c, node))
	require.Equal(t, wholeRemoval, c.Phases(node))
}

func TestAMarkerProtectsAsALabelOrAnAnnotationAndSkipsOnlyAsALabel(t *testing.T) {
	c := e2e.New(t)
	node := c.Node()
	ours, clusterAPI := c.Pod(node, e2e.PodAnnotation("sundown.dev/drain", "wait-completed")), c.Pod(node, e2e.PodAnnotation("cluster.x-k8s.io/drain", "WaitCompleted"))
	skipped, misspelt := c.Pod(node, e2e.PodAnnotation("sundown.dev/drain", "skip")), c.Pod(node, e2e.PodAnnotation("sundown.dev/do-not-disturb", "true"))

	c.Delete(node)

	e2e.AwaitDeleted(c, skipped)
	e2e.AwaitDeleted(c, misspelt)
	c.RequireUndisturbed(ours)
	c.RequireUndisturbed(clusterAPI)
	c.AwaitBlocked(node, v1alpha1.CauseDoNotDisrupt,
		ours.Name+": annotation sundown.dev/drain=wait-completed", clusterAPI.Name+": annotation cluster.x-k8s.io/drain=waitcompleted")
	c.AwaitEvent(node, "Caution", misspelt.Name, "sundown.dev/do-not-disturb")
}

func TestKarpentersProtectionEndsAfterItsDuration(t *testing.T) {
	c := e2e.New(t)
	node := c.Node()
	long := c.Pod(node, e2e.PodAnnotation("karpenter.sh/do-not-disrupt", "1h"))
	short := c.Pod(node, e2e.PodAnnotation("karpenter.sh/do-not-disrupt", "5s"))

	c.Delete(node)

	require.GreaterOrEqual(t, c.AwaitTerminating(short).At.Sub(short.Status.StartTime.Time), 5*time.Second)
	c.AwaitBlocked(node, v1alpha1.CauseDoNotDisrupt, long.Name, "until "+long.Status.StartTime.Add(time.Hour).UTC().Format(time.RFC3339))
	c.RequireUndisturbed(long)
}

func TestScaleDownWaitsForKarpentersDurationAndNoLonger(t *testing.T) {
	c := e2e.New(t)
	node := c.Node()
	busyNode(c)
	pod := c.ReplicaPod(node, e2e.PodAnnotation("karpenter.sh/do-not-disrupt", "8s"))

	c.EditPolicy(removesIdle())

	require.GreaterOrEqual(t, c.AwaitTerminating(pod).At.Sub(pod.Status.StartTime.Time), 8*time.Second)
	c.AwaitGone(node)
}
