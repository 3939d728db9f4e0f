package scaledown_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/controllers/room"
	"github.com/sundown-dev/sundown/internal/scaledown"
)

// outcome puts an answer in one word.
func outcome(a room.Answer) string {
	switch {
	case a.Unanswered:
		return "unanswered"
	case a.TooFew:
		return "too few"
	case a.Receives:
		return "receives"
	case len(a.Misfits) > 0:
		return "no room"
	case a.NotAlone:
		return "in turn"
	}
	return "goes"
}

func (c *cluster) choose(edits ...func(*scaledown.Candidate)) map[string]string {
	candidates := c.candidates()
	for i := range candidates {
		for _, edit := range edits {
			edit(&candidates[i])
		}
	}
	outcomes := map[string]string{}
	for node, answer := range scaledown.Choose(c.index().Model(scaledown.Sort(candidates)...), candidates) {
		outcomes[node] = outcome(answer)
	}
	return outcomes
}

func TestTheEmptiestGoFirstAndTheirPodsMoveToTheFullest(t *testing.T) {
	c := &cluster{}
	c.node("a", "3")
	c.node("b", "1")
	c.node("c", "2")
	c.node("empty")
	assert.Equal(t, map[string]string{"empty": "goes", "b": "goes", "c": "in turn", "a": "receives"}, c.choose())
}

func TestRoomIsPromisedOnlyOnce(t *testing.T) {
	c := &cluster{}
	c.node("a", "4")
	c.node("b", "4100m")
	c.node("c", "5")
	assert.Equal(t, map[string]string{"a": "goes", "b": "no room", "c": "receives"}, c.choose())
}

func TestSixtyNodesAtThirtyPercentBecomeEighteen(t *testing.T) {
	c := &cluster{}
	for i := range 60 {
		c.node(fmt.Sprint("node-", i), "1", "1", "1")
	}
	counts := map[string]int{}
	for _, outcome := range c.choose() {
		counts[outcome]++
	}
	assert.Equal(t, map[string]int{"goes": 1, "in turn": 41, "receives": 18}, counts)
}

func TestTheSetLeavesMinNodes(t *testing.T) {
	c := &cluster{}
	c.node("a")
	c.node("b")
	c.node("c")
	keepsTwo := func(c *scaledown.Candidate) { c.Keep = 2 }
	assert.Equal(t, map[string]string{"a": "goes", "b": "too few", "c": "too few"}, c.choose(keepsTwo))
}

func TestAnEarlierChoiceWinsATie(t *testing.T) {
	c := &cluster{}
	c.node("a", "4")
	c.node("b", "4")
	taintsB := func(c *scaledown.Candidate) { c.Tainted = c.Node == "b" }
	assert.Equal(t, map[string]string{"b": "goes", "a": "receives"}, c.choose(taintsB))
}

func TestAPendingPodKeepsAnEmptyNode(t *testing.T) {
	c := &cluster{}
	c.node("empty")
	c.node("full", "9")
	c.add(podOn("", "pending", "5"))
	assert.Equal(t, "no room", c.choose()["empty"])
}

func TestAChoiceStandsWhileAMovingPodCountsTwice(t *testing.T) {
	c := &cluster{}
	draining := c.node("draining", "3")
	draining.Labels[v1alpha1.LabelPhase], draining.Labels[v1alpha1.LabelReason] = string(v1alpha1.PhaseDraining), string(v1alpha1.ReasonUnderutilized)
	c.node("next", "3")
	c.node("stays", "4", "3") // the second is the replacement of the draining node's pod
	require.Equal(t, "no room", c.choose()["next"])
	assert.Equal(t, "goes", c.choose(func(c *scaledown.Candidate) { c.Tainted = c.Node == "next" })["next"])
}

func TestReplicasThatAvoidEachOtherKeepANodeEach(t *testing.T) {
	c := &cluster{}
	c.node("spare", "4")
	for _, name := range []string{"a", "b"} {
		c.node(name, "1")
		pod := c.pods[name][0]
		pod.Labels = map[string]string{"app": "web"}
		pod.Spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{
			RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{{TopologyKey: corev1.LabelHostname, LabelSelector: metav1.SetAsLabelSelector(pod.Labels)}},
		}}
	}
	assert.Equal(t, map[string]string{"a": "goes", "b": "no room", "spare": "receives"}, c.choose())
}
