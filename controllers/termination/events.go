package termination

import (
	"cmp"
	"context"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/controllers/decide"
	"github.com/sundown-dev/sundown/controllers/internal/ownerevents"
	"github.com/sundown-dev/sundown/controllers/metrics"
	"github.com/sundown-dev/sundown/internal/text"
)

// emit reports, in Events, metrics and the log, what is new in a decision that has been stored.
func (r *reconciler) emit(ctx context.Context, before *corev1.Node, d decide.Decision, state *nodeState, written bool) {
	logger := log.FromContext(ctx).WithValues("phase", v1alpha1.PhaseOf(d.Node).Describe())
	if t := d.Transition; t != nil {
		note, reason := d.Headline.Message, v1alpha1.ReasonOf(d.Node)
		if !t.To.Leaving() {
			reason = v1alpha1.ReasonOf(before)
		}
		if reason != v1alpha1.ReasonRequested {
			note += " (reason: " + string(reason) + ")"
		}
		logger.Info("phase changed", "from", t.From.Describe(), "reason", t.Event, "note", note)
		stored, _ := v1alpha1.ReadState(before) // there is no transition from an unreadable record
		policy := cmp.Or(d.Node.Labels[v1alpha1.LabelPolicy], before.Labels[v1alpha1.LabelPolicy])
		metrics.CountTransition(policy, t.Event, t.From, time.Since(stored.Since))
		if t.From.Leaving() || t.To.Leaving() {
			metrics.CountRemovalStep(policy, reason, t.Event)
		}
		r.event(d.Node, corev1.EventTypeNormal, string(d.Headline.Reason), string(t.Event), note)
	}

	// After a failover the blockers are new to this process, but then nothing is written.
	blockers := map[v1alpha1.Cause][]string{}
	for _, b := range d.Blockers {
		if state.firstTime(string(b.Cause)+b.Object) && written {
			blockers[b.Cause] = append(blockers[b.Cause], b.Message)
		}
	}
	for cause, messages := range blockers {
		logger.Info("blocked", "reason", cause, "detail", messages)
		r.event(d.Node, cause.EventType(), "BlockedBy"+string(cause), "wait", strings.Join(messages, " | "))
	}

	notices := map[decide.Reason][]string{}
	for _, n := range d.Notices {
		if state.firstTime(n.Message) {
			notices[n.Reason] = append(notices[n.Reason], n.Message)
		}
	}
	for reason, messages := range notices {
		logger.Info("notice", "reason", reason, "detail", messages)
		// The recorder merges Events that differ only in their note, so the action tells these apart.
		r.event(d.Node, corev1.EventTypeWarning, string(reason), text.Clip(messages[0], 128), strings.Join(messages, " | "))
	}
	// Uncordoning is something that a person does, and each time deserves its answer.
	for _, message := range notices[decide.ReasonCordonedAgain] {
		state.emitted.Delete(message)
	}
}

func (r *reconciler) event(node *corev1.Node, kind, reason, action, note string) {
	r.events.Eventf(node, nil, kind, reason, action, "%s", text.Clip(note, ownerevents.MaxNote))
}
