package stories_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/e2e"
)

func TestWatchEventsAloneCompleteADrain(t *testing.T) {
	c := e2e.Exclusive(t, func(spec *v1alpha1.TerminationPolicySpec) { spec.Drain.VolumeTimeout = "1h" })
	c.RestartController("--fallback-interval=1h", "--zap-log-level=debug")
	node, claim := c.Node(e2e.NodeAnnotation(logsHold, "")), c.Claim(corev1.ReadWriteOnce)
	attachment, pod := c.Attach(claim, node), c.BlockedPod(node, e2e.Uses(claim))

	c.Delete(node)
	c.AwaitBlocked(node, v1alpha1.CauseDisruptionBudget)
	c.Unblock(pod)
	c.AwaitBlocked(node, v1alpha1.CauseVolume)
	c.Detach(attachment)
	c.AwaitBlocked(node, v1alpha1.CauseHold)
	c.MustKubectl("annotate", "node", node, logsHold+"-")
	c.AwaitGone(node)

	for kind, name := range map[string]string{"Node": node, "Pod": pod.Name, "PodDisruptionBudget": pod.Name, "VolumeAttachment": attachment.Name} {
		awaitLogEntry(c.Cluster, "a watch event on the "+kind, func(e logEntry) bool {
			return e.Level == "debug" && e.Msg == "watch event" && e.Type == "*v1."+kind && e.Object.Name == name
		})
	}
}

func TestBlockedNodesAreQuietAndDeadlinesGoByTheClock(t *testing.T) {
	c := e2e.New(t)
	var nodes, waiting []string
	for range 10 {
		node := c.Node()
		nodes, waiting = append(nodes, node), append(waiting, node, c.BlockedPod(node).Name)
	}
	c.Kubectl("delete", "node", "-l", c.Selector())
	for _, node := range nodes {
		c.AwaitBlocked(node, v1alpha1.CauseDisruptionBudget)
		c.AwaitEvent(node, "BlockedByDisruptionBudget")
	}

	// This removal measures out the quiet. Its pod and budget share the others' namespace, so it wakes them too.
	quietFrom := time.Now()
	timed := c.Node(e2e.NodeAnnotation(v1alpha1.AnnotationDeadline, "6s"))
	pod := c.BlockedPod(timed, e2e.Grace(time.Second))
	asked := time.Now()
	c.Delete(timed)
	require.GreaterOrEqual(t, c.AwaitTerminating(pod).At.Sub(asked), 5*time.Second)
	c.AwaitGone(timed)
	awaitGracefulDelete(t, c, pod)

	evictions := 0
	for _, r := range c.Requests() {
		// An Event is named after its node, up to a dot.
		if about, _, _ := strings.Cut(r.Name, "."); slices.Contains(waiting, about) {
			require.True(t, r.Time.Before(quietFrom), "%s %s/%s %s while nothing changed", r.Verb, r.Resource, r.Subresource, r.Name)
		} else if r.Subresource == "eviction" {
			evictions++
		}
	}
	require.Equal(t, 1, evictions, "no retry brought the deadline about")
}
