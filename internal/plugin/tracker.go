package plugin

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/await"
	"github.com/sundown-dev/sundown/drain"
	"github.com/sundown-dev/sundown/internal/text"
)

// ending is how following a node has ended; empty while it has not.
type ending string

const (
	reached   ending = "reached"
	deleted   ending = "deleted"
	cancelled ending = "cancelled"
)

// followed is one Node, by UID.
type followed struct {
	node *corev1.Node
	// seen is set once the watch has shown the node, and leaving once it has shown it on its way.
	seen, leaving bool
	ending        ending
}

// tracker observes events and tells a display how the nodes are getting on.
type tracker struct {
	*scene
	goal     v1alpha1.Phase
	followed []*followed
	byName   map[string]*followed
	display  display
}

func newTracker(nodes []*corev1.Node, goal v1alpha1.Phase) *tracker {
	t := &tracker{scene: newScene(), goal: goal, byName: map[string]*followed{}, display: silent{}}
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

// showOn starts the display with how things stand. Events from before it are old news.
func (t *tracker) showOn(d display) {
	t.display = d
	for _, f := range t.followed {
		t.show(f)
	}
}

func (t *tracker) show(f *followed) {
	status := t.describe(f.node)
	status.Deleted = f.ending == deleted
	t.display.update(progress{nodeStatus: status, ending: f.ending})
}

func (t *tracker) observe(e event) {
	t.scene.observe(e)
	switch object := e.Object.(type) {
	case nil: // Synced
		for _, f := range t.followed {
			if !f.seen {
				f.ending = deleted
			}
		}
	case *corev1.Node:
		if f := t.byName[object.Name]; f != nil && f.ending == "" && f.node.UID == object.UID {
			f.advance(object, e.Type == await.Gone, t.goal)
			t.show(f)
		}
	case *corev1.Pod:
		if f := t.byName[object.Spec.NodeName]; f != nil && f.ending == "" {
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
	return uid == f.node.UID || (f.ending != deleted && (uid == "" || string(uid) == f.node.Name))
}

func (f *followed) advance(node *corev1.Node, gone bool, goal v1alpha1.Phase) {
	phase, wasLeaving := v1alpha1.PhaseOf(node), f.leaving
	f.node, f.seen = node, true
	f.leaving = phase.Leaving() || node.DeletionTimestamp != nil || v1alpha1.Committed(node)
	switch order := v1alpha1.Phases(); {
	case gone:
		f.ending = deleted
	case wasLeaving && !f.leaving:
		f.ending = cancelled
	case goal != "" && slices.Index(order, phase) >= slices.Index(order, goal):
		f.ending = reached
	}
}

// done is the condition to wait for.
func (t *tracker) done(await.State[client.Object]) (bool, error) {
	return !slices.ContainsFunc(t.followed, func(f *followed) bool { return f.ending == "" }), nil
}

func (t *tracker) anyCancelled() bool {
	return slices.ContainsFunc(t.followed, func(f *followed) bool { return f.ending == cancelled })
}

// whatIsLeft names, for each node that has not got there, its blockers, pods and finalizers.
func (t *tracker) whatIsLeft() []string {
	const fewPods = 10
	var lines []string
	for _, f := range t.followed {
		if f.ending != "" {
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
		for _, pod := range pods[:min(len(pods), fewPods)] {
			lines = append(lines, "  "+describePod(pod))
		}
		if len(pods) > fewPods {
			lines = append(lines, "  and "+text.Count(len(pods)-fewPods, "other pod"))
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
