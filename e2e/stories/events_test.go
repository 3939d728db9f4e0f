package stories_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/e2e"
)

func TestEachTransitionAndEachNewBlockerHasAnEvent(t *testing.T) {
	c := e2e.New(t)
	node := c.Node(e2e.NodeAnnotation(backupHold, ""), e2e.NodeAnnotation(logsHold, ""))
	pod := c.BlockedPod(node)

	c.Delete(node)
	c.AwaitEvent(node, "Terminable", "requested by")
	c.AwaitEvent(node, "BlockedByHold", backupHold)

	c.MustKubectl("annotate", "node", node, backupHold+"-")
	c.AwaitEvent(node, "Draining", "1 pod")
	require.Equal(t, corev1.EventTypeWarning, c.AwaitEvent(node, "BlockedByDisruptionBudget", c.Name+"/"+pod.Name).Type)

	c.Unblock(pod)
	c.AwaitEvent(node, "Drained")
	c.AwaitEvent(node, "BlockedByHold", logsHold)

	c.MustKubectl("annotate", "node", node, logsHold+"-")
	c.AwaitEvent(node, "Terminated", "the machine keeps running")
}

func TestACancelHasAnEvent(t *testing.T) {
	c := e2e.New(t)
	node := c.Node(e2e.NodeAnnotation(backupHold, ""))
	c.Delete(node)
	c.AwaitBlocked(node, v1alpha1.CauseHold)

	c.MustKubectl("label", "node", node, v1alpha1.LabelPhase+"-")

	c.AwaitEvent(node, "Cancelled", "back in service")
}

func TestTheLogNamesNodePhaseAndReason(t *testing.T) {
	c := e2e.New(t)
	node := c.Node()
	c.BlockedPod(node)

	c.Delete(node)

	awaitLogEntry(c, "a transition", func(e logEntry) bool {
		return e.Msg == "phase changed" && e.Node == node && e.Phase == "draining" && e.Reason != ""
	})
	awaitLogEntry(c, "the blocker", func(e logEntry) bool {
		return e.Msg == "blocked" && e.Node == node && e.Phase == "draining" && e.Reason == "DisruptionBudget"
	})
}

// logEntry is a line of the controller's JSON log.
type logEntry struct {
	Level, Msg, Node, Phase, Reason, Type string
	Object                                struct{ Name string }
}

func awaitLogEntry(c *e2e.Cluster, what string, match func(logEntry) bool) {
	c.Poll("the log shows "+what, func() error {
		for line := range strings.Lines(c.ControllerLog()) {
			var entry logEntry
			if strings.Contains(line, c.Name) && json.Unmarshal([]byte(line), &entry) == nil && match(entry) {
				return nil
			}
		}
		return fmt.Errorf("no such entry about %s", c.Name)
	})
}
