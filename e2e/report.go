package e2e

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sundown-dev/sundown/api/v1alpha1"
)

const reportedLogLines = 40

// report says how a failed test left things.
func (c *Cluster) report() {
	var lines []string
	for line := range strings.Lines(c.backend.controllerLog(c)) {
		if strings.Contains(line, c.Name) || slices.ContainsFunc(c.nodes, func(node string) bool { return strings.Contains(line, node) }) {
			lines = append(lines, line)
		}
	}
	lines = lines[max(0, len(lines)-reportedLogLines):]
	c.t.Logf("last seen:\n%s\nthe controller's last log lines about them:\n%s", c.describe(), strings.Join(lines, ""))
}

// describe lists the test's nodes and pods as they were last seen.
func (c *Cluster) describe() string {
	var lines []string
	for _, e := range latest[*corev1.Node](c.journal) {
		if c.owns(e.Object.Name) {
			lines = append(lines, describeEvent(e))
		}
	}
	for _, e := range latest[*corev1.Pod](c.journal) {
		if e.Object.Namespace == c.Name || (c.owns(e.Object.Spec.NodeName) && !e.Gone) {
			lines = append(lines, describeEvent(e))
		}
	}
	slices.Sort(lines)
	return strings.Join(lines, "\n")
}

func describeLast(events []Event[client.Object]) string {
	if len(events) == 0 {
		return "no such object"
	}
	return describeEvent(events[len(events)-1])
}

func describeEvent[T client.Object](e Event[T]) string {
	if e.Gone {
		return "gone: " + describeObject(e.Object)
	}
	return describeObject(e.Object)
}

func describeObject(obj client.Object) string {
	switch o := obj.(type) {
	case *corev1.Node:
		return fmt.Sprintf("node %s: policy=%q phase=%q cordoned=%t sealed=%t blocked-by=%q detail=%q",
			o.Name, o.Labels[v1alpha1.LabelPolicy], v1alpha1.PhaseOf(o), o.Spec.Unschedulable, v1alpha1.Sealed(o),
			o.Labels[v1alpha1.LabelBlockedBy], o.Annotations[v1alpha1.AnnotationDetail])
	case *corev1.Pod:
		return fmt.Sprintf("pod %s: node=%q phase=%s ready=%t terminating=%t",
			o.Name, o.Spec.NodeName, o.Status.Phase, IsReady(o), o.DeletionTimestamp != nil)
	default:
		text, err := json.Marshal(obj)
		if err != nil {
			return err.Error()
		}
		return string(text)
	}
}
