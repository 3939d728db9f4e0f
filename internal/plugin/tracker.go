package plugin

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/await"
	"github.com/sundown-dev/sundown/drain"
	"github.com/sundown-dev/sundown/internal/text"
)

// outcome is how following a node has ended; empty while it has not.
type outcome string

const (
	reached   outcome = "reached"
	deleted   outcome = "deleted"
	cancelled outcome = "cancelled"
	// Only -o prints these.
	absent     outcome = "notFound"
	failed     outcome = "failed"
	unfinished outcome = "unfinished"
)

// followed is one Node, by UID.
type followed struct {
	node *corev1.Node
	// seen is set once the watch has shown the node, and leaving once it has shown it being removed.
	seen, leaving bool
	// asked is set once it has shown the annotation for maintenance.
	asked   bool
	outcome outcome
}

// goal says whether following a node has ended, now that it has changed.
type goal func(f *followed, wasLeaving bool) outcome

// untilPhase waits for that phase or a later one or, if it is empty, until the Node is deleted.
func untilPhase(wanted v1alpha1.Phase) goal {
	return func(f *followed, wasLeaving bool) outcome {
		switch {
		case wasLeaving && !f.leaving:
			return cancelled
		case wanted != "" && hasReached(f.node, wanted):
			return reached
		}
		return ""
	}
}

func hasReached(node *corev1.Node, wanted v1alpha1.Phase) bool {
	return slices.Index(v1alpha1.Phases(), v1alpha1.PhaseOf(node)) >= slices.Index(v1alpha1.Phases(), wanted)
}

func isLeaving(node *corev1.Node) bool {
	return v1alpha1.PhaseOf(node).Leaving() || node.DeletionTimestamp != nil || v1alpha1.Committed(node)
}

// tracker observes events and tells a display each node's progress.
type tracker struct {
	*podIndex
	goal     goal
	followed []*followed
	byName   map[string]*followed
	display  display
	// rolls are by policy. They are watched only if replacements are waited for.
	rolls map[string]v1alpha1.Roll
	told  missingTold
}

func newTracker(nodes []*corev1.Node, goal goal) *tracker {
	t := &tracker{
		podIndex: newPodIndex(), goal: goal, byName: map[string]*followed{}, display: silent{}, rolls: map[string]v1alpha1.Roll{}, told: missingTold{},
	}
	for _, node := range nodes {
		f := &followed{node: node}
		t.followed, t.byName[node.Name] = append(t.followed, f), f
	}
	return t
}

func (t *tracker) drop(node *corev1.Node) {
	t.followed = slices.DeleteFunc(t.followed, func(f *followed) bool { return f.node.UID == node.UID })
	delete(t.byName, node.Name)
}

// startDisplay starts the display with the current state. Earlier Kubernetes Events are not shown.
func (t *tracker) startDisplay(d display) {
	t.display, t.told = d, missingTold{}
	for _, f := range t.followed {
		t.show(f)
	}
	t.showMissing()
}

func (t *tracker) show(f *followed) {
	t.display.update(progress{nodeStatus: t.statusOf(f), outcome: f.outcome})
}

func (t *tracker) statusOf(f *followed) nodeStatus {
	status := t.describe(f.node)
	status.Deleted = f.outcome == deleted
	return status
}

func (t *tracker) observe(e event) {
	t.podIndex.observe(e)
	switch object := e.Object.(type) {
	case nil: // Synced
		for _, f := range t.followed {
			if !f.seen {
				f.outcome = deleted
			}
		}
	case *corev1.Node:
		if f := t.byName[object.Name]; f != nil && f.outcome == "" && f.node.UID == object.UID {
			f.advance(object, e.Type == await.Gone, t.goal)
			if t.show(f); f.outcome == deleted {
				t.showMissing()
			}
		}
	case *v1alpha1.TerminationPolicy:
		t.rolls[object.Name] = ptr.Deref(object.Status.Roll, v1alpha1.Roll{})
		t.showMissing()
	case *corev1.Pod:
		if f := t.byName[object.Spec.NodeName]; f != nil && f.outcome == "" {
			t.show(f)
		}
	case *corev1.Event:
		if f := t.byName[object.InvolvedObject.Name]; f != nil && e.Type == await.Changed && f.isSubjectOf(object) {
			t.display.note(fmt.Sprintf("node/%s %s: %s", f.node.Name, object.Reason, object.Message))
		}
	}
}

// isSubjectOf is false for a later node of the same name. Kubelets give the name as the UID, or none.
func (f *followed) isSubjectOf(e *corev1.Event) bool {
	uid := e.InvolvedObject.UID
	return uid == f.node.UID || (f.outcome != deleted && (uid == "" || string(uid) == f.node.Name))
}

func (f *followed) advance(node *corev1.Node, gone bool, goal goal) {
	wasLeaving := f.leaving
	f.node, f.seen, f.leaving = node, true, isLeaving(node)
	if f.outcome = deleted; !gone {
		f.outcome = goal(f, wasLeaving)
	}
}

// done is the condition to wait for.
func (t *tracker) done(await.State[client.Object]) (bool, error) {
	return !slices.ContainsFunc(t.followed, func(f *followed) bool { return f.outcome == "" }), nil
}

func (t *tracker) deletedNodes() (nodes []*corev1.Node) {
	for _, f := range t.followed {
		if f.outcome == deleted {
			nodes = append(nodes, f.node)
		}
	}
	return nodes
}

// deletedBefore fails for each Node that somebody deleted short of the phase, which may have left its pods running.
func (t *tracker) deletedBefore(phase v1alpha1.Phase) error {
	return each(t.deletedNodes(), func(node *corev1.Node) error {
		if phase == "" || hasReached(node, phase) {
			return nil
		}
		return fmt.Errorf("it was deleted before it was seen to be %s; check its machine and its pods", phase)
	})
}

func (t *tracker) anyUnderWay() bool {
	return slices.ContainsFunc(t.followed, func(f *followed) bool { return f.outcome == "" && f.leaving })
}

func (t *tracker) anyCancelled() bool {
	return slices.ContainsFunc(t.followed, func(f *followed) bool { return f.outcome == cancelled })
}

// describeRemaining names, for each node that has not reached the goal, its blockers, pods and finalizers.
func (t *tracker) describeRemaining() []string {
	const maxPods = 10
	var lines []string
	for _, f := range t.followed {
		if f.outcome != "" {
			continue
		}
		status := t.describe(f.node)
		lines = append(lines, progress{nodeStatus: status}.String())
		if !f.leaving {
			lines = append(lines, "  no removal is under way")
		}
		for _, blocker := range status.Detail {
			lines = append(lines, "  "+blocker)
		}
		if len(f.node.Finalizers) > 0 && f.node.DeletionTimestamp != nil {
			lines = append(lines, "  the Node has finalizer "+text.List(f.node.Finalizers, 5))
		}
		if !status.Phase.Disruptive() {
			continue
		}
		pods := t.left(f.node.Name)
		for _, pod := range pods[:min(len(pods), maxPods)] {
			lines = append(lines, "  "+describePod(pod))
		}
		if len(pods) > maxPods {
			lines = append(lines, "  and "+text.Count(len(pods)-maxPods, "other pod"))
		}
	}
	return lines
}

func describePod(pod *corev1.Pod) string {
	line := fmt.Sprintf("pod %s/%s has not been evicted", pod.Namespace, pod.Name)
	if pod.DeletionTimestamp != nil {
		line = fmt.Sprintf("pod %s/%s is stopping, with grace until %s", pod.Namespace, pod.Name, drain.Clock(pod.DeletionTimestamp.Time))
	}
	if len(pod.Finalizers) > 0 {
		line += ", and has finalizer " + text.List(pod.Finalizers, 5)
	}
	return line
}
