package decide_test

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/provider"
)

const (
	preDrainHold     = string(v1alpha1.PreDrain) + "backup"
	preTerminateHold = string(v1alpha1.PreTerminate) + "logs"
)

// events are what can happen to a node, as far as the webhook and the guard allow.
func (w *world) events() map[string]func() {
	return map[string]func(){
		"delete": w.deleteNode,
		"label": func() {
			w.edit(func(n *corev1.Node) { n.Labels[v1alpha1.LabelPhase] = string(v1alpha1.PhaseTerminable) })
		},
		"cancel": func() {
			if !v1alpha1.Committed(w.node) {
				w.edit(func(n *corev1.Node) { delete(n.Labels, v1alpha1.LabelPhase) })
			}
		},
		"uncordon": func() {
			w.original.Spec.Unschedulable = false
			w.edit(func(n *corev1.Node) { n.Spec.Unschedulable = false })
		},
		"annotate": func() {
			key := pick(w, "key", preTerminateHold, preDrainHold, v1alpha1.AnnotationDoNotDisrupt, v1alpha1.AnnotationUrgent, v1alpha1.AnnotationUnmanaged)
			if w.annotated(key) {
				w.annotate(key, "")
			} else {
				w.annotate(key, "true")
			}
		},
		"deadline":    func() { w.annotate(v1alpha1.AnnotationDeadline, pick(w, "deadline", "0s", "45s", "5m", "", "soon")) },
		"edit policy": w.editPolicy,
		"delete policy": func() {
			w.policy = nil
			if w.run(); pick(w, "recreated", true, false) {
				w.editPolicy()
			}
		},
		"pod arrives": w.addPod,
		"pods stop":   func() { w.stopPods() },
		"obstacle": func() {
			obstacles := []*bool{&w.budgetAllows, &w.noSlot, &w.noRoom, &w.localData, &w.deleteRefused}
			flag := obstacles[pick(w, "obstacle", 0, 1, 2, 3, 4)]
			*flag = !*flag
		},
		"provider": func() { w.fault = pick(w, "fault", refusesTerminate, healthy, losesReplies, failing, refusesAll) },
		"machine": func() {
			if !w.finishMachine() && pick(w, "not Ready", false, true) {
				w.machine = pick(w, "machine", w.machine, provider.Gone)
				w.edit(func(n *corev1.Node) { n.Status.Conditions[0].Status = corev1.ConditionUnknown })
			}
		},
		"takeover": func() {
			// It ends most stories, so it is rare until the Node is about to go.
			if w.state().Phase == v1alpha1.PhaseTerminated || pick(w, "takeover", false, false, false, true) {
				w.takeOver()
			}
		},
		"crash": func() { w.memory = nil },
		"wait":  func() { w.advance(pick(w, "wait", settle, 3*time.Second, 40*time.Second, 2*time.Minute)) },
	}
}

// run lets the controller take a few steps, among stale reads, late answers and crashes.
func (w *world) run() {
	for range rapid.IntRange(0, 8).Draw(w.t, "steps") {
		switch pick(w, "step", "prompt", "timer", "rest", "unanswered", "stale", "stale pods", "one answer", "crash") {
		case "prompt":
			w.round()
		case "timer":
			w.advance(max(w.wakeAt.Sub(w.now), 0))
			w.round()
		case "rest":
			w.rest()
		case "unanswered":
			w.catchUp()
			w.reconcile(false)
		case "stale":
			w.reconcile(false)
		case "stale pods":
			w.cachedNode = w.node
			w.reconcile(false)
		case "one answer":
			if len(w.inFlight) > 0 {
				w.land(rapid.IntRange(0, len(w.inFlight)-1).Draw(w.t, "call"))
			}
		case "crash":
			w.catchUp()
			w.reconcile(true)
		}
	}
}

// takeOver puts a new, running machine behind the Node.
func (w *world) takeOver() {
	w.machine, w.reportedGone = provider.Running, false
	w.edit(func(n *corev1.Node) {
		n.Status.NodeInfo.SystemUUID, n.Status.Conditions[0].Status = "machine-"+n.ResourceVersion, corev1.ConditionTrue
	})
}

func (w *world) annotate(key, value string) {
	w.edit(func(n *corev1.Node) { set(n.Annotations, key, value) })
}

// deleteNode is a delete as the webhook answers it. Those that it would let straight through are left out.
func (w *world) deleteNode() {
	state, phase := w.state(), v1alpha1.PhaseOf(w.node)
	request := &v1alpha1.Request{By: "admin", At: w.now, Machine: v1alpha1.MachineOf(w.node)}
	switch {
	case phase.Leaving() && (state.Removal.TakenOver(w.node) || (state.Request != nil && !state.Request.Machine.IsBehind(w.node))):
		w.edit(func(n *corev1.Node) {
			state.Request = request
			w.must(v1alpha1.WriteState(n, state) == nil, "the request cannot be written")
		})
	case w.node.Labels[v1alpha1.LabelPolicy] == "" || w.node.DeletionTimestamp != nil:
	case v1alpha1.Held(w.node):
		w.edit(func(n *corev1.Node) { n.DeletionTimestamp = &metav1.Time{Time: w.now} })
	case !phase.Leaving() || (state.Removal != nil && state.Removal.Automatic && state.Request == nil):
		w.edit(func(n *corev1.Node) {
			if !phase.Leaving() {
				n.Labels[v1alpha1.LabelPhase] = string(v1alpha1.PhaseTerminable)
			}
			state.Request = request
			w.must(v1alpha1.WriteState(n, state) == nil, "the request cannot be written")
		})
	}
}

func (w *world) editPolicy() {
	w.policy = &v1alpha1.TerminationPolicy{
		ObjectMeta: metav1.ObjectMeta{Name: pick(w, "policy", "default", "other")},
		Spec: v1alpha1.TerminationPolicySpec{
			OnDelete: pick(w, "onDelete", v1alpha1.OnDeleteConvert, v1alpha1.OnDeleteHold),
			Settings: v1alpha1.Settings{
				Provider:    pick(w, "provider", v1alpha1.ProviderHTTP, v1alpha1.ProviderAWS, v1alpha1.ProviderNone),
				AfterDelete: pick(w, "afterDelete", v1alpha1.AfterDeleteReplace, v1alpha1.AfterDeleteShrink),
				Drain: v1alpha1.DrainSpec{
					Deadline:          pick[v1alpha1.Duration](w, "drain.deadline", "", "", "1m"),
					LoadBalancerDelay: pick[v1alpha1.Duration](w, "loadBalancerDelay", "", "", "20s"),
				},
			},
		},
	}
	if after := pick[v1alpha1.Duration](w, "terminateAfter", "", "0s", "30s"); after != "" {
		w.policy.Spec.Underutilized = &v1alpha1.UnderutilizedSpec{TerminateAfter: after, GiveUpAfter: "1m"}
	}
}
