package ownerevents

import (
	"crypto/sha256"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/drain"
	"github.com/sundown-dev/sundown/internal/text"
)

const (
	// MaxNote is the API server's limit for an Event's note.
	MaxNote = 1024
	// repeatAfter is shorter than the hour for which an API server keeps an Event by default.
	repeatAfter = 45 * time.Minute
)

// Removal is what every Event says of the node.
type Removal struct {
	Node   *corev1.Node
	Record *v1alpha1.Removal
}

// Moved is the Event for a workload, once the API server has accepted the first move of these pods of it.
func (r Removal) Moved(workload corev1.ObjectReference, action drain.Action, pods []string) *eventsv1.Event {
	if action == drain.ActionRoll {
		return r.event(workload, corev1.EventTypeNormal, "SurgedForDrain", "surge", "", fmt.Sprintf(
			"%s. It changed this Deployment's pod template (annotation %s), so that a new pod is Ready before %s stops",
			r.describe(), v1alpha1.AnnotationSurge, text.List(pods, 5)))
	}
	note := fmt.Sprintf("%s, and is evicting %s from it: %s", r.describe(), text.Count(len(pods), "pod"), text.List(pods, 5))
	if workload.Kind == "Pod" {
		note = r.describe() + ", and has evicted this pod. It has no controller, so nothing replaces it"
	}
	return r.event(workload, corev1.EventTypeNormal, "EvictedForDrain", "evict", "", note)
}

// Blocking is the Event for a PodDisruptionBudget or a pod that the node waits for. It is a new one if the deadline
// has changed, or if the last is about to expire.
func (r Removal) Blocking(now time.Time, object corev1.ObjectReference, blocker drain.Blocker) *eventsv1.Event {
	version := fmt.Sprint(blocker.Cause, r.Record.Due().Unix(), int(now.Sub(r.Record.At)/repeatAfter))
	return r.event(object, corev1.EventTypeWarning, "BlocksDrain", "wait", version, fmt.Sprintf("%s, and has to wait for %s", r.describe(), blocker.Message))
}

func (r Removal) describe() string {
	deadline := "no deadline"
	if due := r.Record.Due(); !due.IsZero() {
		deadline = "deadline " + drain.Clock(due) + ", when every pod is stopped"
	} else if r.Record.Deadline.Value != "" {
		deadline = fmt.Sprintf("deadline %.40q", r.Record.Deadline.Value)
	}
	return fmt.Sprintf("Sundown is draining node %s (reason: %s; %s)", r.Node.Name, v1alpha1.ReasonOf(r.Node), deadline)
}

// event derives the name from what the Event is about, so that a new leader cannot create it a second time.
func (r Removal) event(about corev1.ObjectReference, eventType, reason, action, version, note string) *eventsv1.Event {
	identity := sha256.Sum256(fmt.Appendln(nil, r.Node.UID, r.Record.ID(), about.UID, reason, version))
	return &eventsv1.Event{
		ObjectMeta: metav1.ObjectMeta{Namespace: about.Namespace, Name: fmt.Sprintf("sundown.%x", identity[:12])},
		Regarding:  about, Related: &corev1.ObjectReference{APIVersion: "v1", Kind: "Node", Name: r.Node.Name, UID: r.Node.UID},
		Type: eventType, Reason: reason, Action: action, Note: text.Clip(text.Line(note), MaxNote),
	}
}
