package termination

import (
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"pgregory.net/rapid"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/provider"
)

const (
	preDrainHold     = string(v1alpha1.PreDrain) + "backup"
	preTerminateHold = string(v1alpha1.PreTerminate) + "logs"
	// The conditions that the policy's triggers match.
	broken, interrupted = "Broken", "Interrupted"
)

// events are what can happen to a node, as far as the webhook and the guard allow.
func (n *worker) events() map[string]func() {
	return map[string]func(){
		"delete": n.deleteNode,
		"delete all": func() {
			for _, other := range n.remaining() {
				other.deleteNode()
			}
		},
		"label": func() {
			n.edit(func(node *corev1.Node) { node.Labels[v1alpha1.LabelPhase] = string(v1alpha1.PhaseTerminable) })
		},
		"cancel": func() {
			if !v1alpha1.Committed(n.node) {
				n.edit(func(node *corev1.Node) { delete(node.Labels, v1alpha1.LabelPhase) })
			}
		},
		"uncordon": func() {
			n.original.Spec.Unschedulable = false
			n.edit(func(node *corev1.Node) { node.Spec.Unschedulable = false })
		},
		"annotate": func() {
			key := pick(n.world, "key", preTerminateHold, preDrainHold, v1alpha1.AnnotationDoNotDisrupt, v1alpha1.AnnotationUrgent, v1alpha1.AnnotationUnmanaged)
			if n.annotated(key) {
				n.annotate(key, "")
			} else {
				n.annotate(key, "true")
			}
		},
		"maintenance": func() {
			if n.annotated(v1alpha1.AnnotationMaintenance) {
				n.annotate(v1alpha1.AnnotationMaintenance, "")
			} else {
				n.annotate(v1alpha1.AnnotationMaintenance, "reboot")
			}
		},
		"condition": func() {
			condition := corev1.NodeCondition{Type: pick[corev1.NodeConditionType](n.world, "condition", broken, interrupted, "Fine"), Status: corev1.ConditionTrue}
			n.edit(func(node *corev1.Node) { node.Status.Conditions = append(node.Status.Conditions[:1], condition) })
		},
		"deadline": func() {
			n.annotate(v1alpha1.AnnotationDeadline, pick(n.world, "deadline", "0s", "45s", "5m", "", "soon"))
		},
		"edit policy": n.editPolicy,
		"delete policy": func() {
			n.policy = nil
			if n.run(); pick(n.world, "recreated", true, false) {
				n.editPolicy()
			}
		},
		"pod arrives": func() { n.addPod(pick(n.world, "pod", podKinds...)) },
		"pods stop":   func() { n.stopPods() },
		"obstacle":    n.toggleObstacle,
		"provider":    func() { n.fault = pick(n.world, "fault", refusesTerminate, healthy, losesReplies, failing, refusesAll) },
		"machine": func() {
			if !n.finishMachine() && pick(n.world, "not Ready", false, true) {
				n.machine = pick(n.world, "machine", n.machine, provider.Gone)
				n.edit(func(node *corev1.Node) { node.Status.Conditions[0].Status = corev1.ConditionUnknown })
			}
		},
		"takeover": func() {
			// It ends most stories, so it is rare until the Node is about to go.
			if n.state().Phase == v1alpha1.PhaseTerminated || pick(n.world, "takeover", false, false, false, true) {
				n.takeOver()
			}
		},
		// The moments for these three are short, and with several nodes a random search seldom hits them.
		"late pod": func() {
			if n.annotate(preTerminateHold, "true"); n.hurryTo(v1alpha1.PhaseDrained) {
				n.addPod(pick(n.world, "pod", podKinds...))
				n.annotate(preTerminateHold, "")
			}
		},
		"machine vanishes": func() {
			if n.state().Phase == v1alpha1.PhaseDraining {
				n.machine = provider.Gone
				n.edit(func(node *corev1.Node) { node.Status.Conditions[0].Status = corev1.ConditionUnknown })
			}
		},
		"late takeover": func() {
			if n.hurryTo(v1alpha1.PhaseTerminated) {
				n.takeOver()
			}
		},
		"crash": n.startLeader,
		"wait":  func() { n.advance(pick(n.world, "wait", settle, 3*time.Second, 40*time.Second, 2*time.Minute)) },
	}
}

func (n *worker) toggleObstacle() {
	switch pick(n.world, "obstacle", "budget", "no slot", "no room", "local data", "delete refused") {
	case "budget":
		n.setBudget(!n.budgetAllows())
	case "no slot":
		n.changePolicy(func(spec *v1alpha1.TerminationPolicySpec) {
			var slots int32
			if spec.Paused() {
				slots = 1
			}
			spec.MaxConcurrent = new(intstr.FromInt32(slots))
		})
	case "no room":
		n.changePolicy(func(spec *v1alpha1.TerminationPolicySpec) {
			if idle := spec.Underutilized; idle != nil && *idle.MinNodes > 1 {
				idle.MinNodes = new(int32(0))
			} else if idle != nil {
				idle.MinNodes = new(int32(len(n.workers)))
			}
		})
	case "local data":
		n.setLocalData(n.volume == nil)
	case "delete refused":
		n.deleteRefused = !n.deleteRefused
	}
}

// run lets the controller take a few steps, among stale reads, late answers and crashes.
func (w *world) run() {
	w.first = rapid.IntRange(0, len(w.workers)-1).Draw(w.t, "first")
	for range rapid.IntRange(0, 8).Draw(w.t, "steps") {
		switch pick(w, "step", "prompt", "timer", "rest", "unanswered", "stale", "stale pods", "one answer", "crash") {
		case "prompt":
			w.round()
		case "timer":
			w.awaitTimer()
			w.round()
		case "rest":
			w.rest()
		case "unanswered":
			w.catchUp()
			w.reconcileAll()
		case "stale":
			w.reconcileAll()
		case "stale pods":
			w.catchUpNodes()
			w.reconcileAll()
		case "one answer":
			if pending := w.pending(); len(pending) > 0 {
				chosen := pending[rapid.IntRange(0, len(pending)-1).Draw(w.t, "call")]
				w.deliver(func(r *request) bool { return r == chosen })
			}
		case "crash":
			w.catchUp()
			w.leader.crashesAfterWrite = true
			w.reconcileAll()
			w.startLeader()
		}
	}
}

// hurryTo lets a removal that is under way go on until the phase, and reports whether it got there.
func (n *worker) hurryTo(phase v1alpha1.Phase) bool {
	for rounds := 0; n.node != nil && v1alpha1.PhaseOf(n.node).Leaving() && rounds < 15; rounds++ {
		if n.state().Phase == phase {
			return true
		}
		if !n.round() && !n.stopPods() && !n.finishMachine() {
			n.awaitTimer()
		}
	}
	return false
}

// takeOver puts a new, running machine behind the Node.
func (n *worker) takeOver() {
	n.machine, n.reportedGone = provider.Running, false
	n.edit(func(node *corev1.Node) {
		node.Status.NodeInfo.SystemUUID, node.Status.Conditions[0].Status = "machine-"+node.ResourceVersion, corev1.ConditionTrue
	})
}

func (n *worker) annotate(key, value string) {
	n.edit(func(node *corev1.Node) { set(node.Annotations, key, value) })
}

// deleteNode is a delete as the webhook answers it. Those that it would let straight through are left out.
func (n *worker) deleteNode() {
	state, phase := n.state(), v1alpha1.PhaseOf(n.node)
	request := &v1alpha1.Request{By: "admin", At: time.Now(), Machine: v1alpha1.MachineOf(n.node)}
	switch {
	case phase.Leaving() && (state.Removal.TakenOver(n.node) || (state.Request != nil && !state.Request.Machine.IsBehind(n.node))):
		n.edit(func(node *corev1.Node) {
			state.Request = request
			require.NoError(n.t, v1alpha1.WriteState(node, state))
		})
	case n.node.Labels[v1alpha1.LabelPolicy] == "" || n.node.DeletionTimestamp != nil:
	case v1alpha1.Held(n.node):
		n.edit(func(node *corev1.Node) { node.DeletionTimestamp = &metav1.Time{Time: time.Now()} })
	case !phase.Leaving() || (state.Removal != nil && (state.Removal.Automatic || state.Removal.DrainOnly) && state.Request == nil):
		n.edit(func(node *corev1.Node) {
			if !phase.Leaving() {
				node.Labels[v1alpha1.LabelPhase] = string(v1alpha1.PhaseTerminable)
			}
			node.Labels[v1alpha1.LabelReason], state.Request = string(v1alpha1.ReasonRequested), request
			require.NoError(n.t, v1alpha1.WriteState(node, state))
		})
	}
}

func (w *world) editPolicy() {
	policy := &v1alpha1.TerminationPolicy{
		ObjectMeta: metav1.ObjectMeta{Name: pick(w, "policy", "default", "other")},
		Spec: v1alpha1.TerminationPolicySpec{
			OnDelete: pick(w, "onDelete", v1alpha1.OnDeleteConvert, v1alpha1.OnDeleteHold),
			Settings: v1alpha1.Settings{
				// This world has no writer of the policy's status, and so no roll.
				WaitForReplacement: new(false),
				MaxConcurrent:      new(intstr.FromInt32(pick[int32](w, "maxConcurrent", 1, 2, 4))),
				Provider:           pick(w, "provider", v1alpha1.ProviderHTTP, v1alpha1.ProviderAWS, v1alpha1.ProviderNone),
				AfterDelete:        pick(w, "afterDelete", v1alpha1.AfterDeleteReplace, v1alpha1.AfterDeleteShrink),
				Drain: v1alpha1.DrainSpec{
					Deadline:          pick[v1alpha1.Duration](w, "drain.deadline", "", "", "1m"),
					LoadBalancerDelay: pick[v1alpha1.Duration](w, "loadBalancerDelay", "", "", "20s"),
				},
			},
		},
	}
	if after := pick[v1alpha1.Duration](w, "terminateAfter", "", "0s", "30s"); after != "" {
		policy.Spec.Underutilized = &v1alpha1.UnderutilizedSpec{TerminateAfter: after, GiveUpAfter: "1m", MinNodes: new(pick[int32](w, "minNodes", 0, 1))}
	}
	if action := pick(w, "trigger", "", v1alpha1.TriggerTerminate, v1alpha1.TriggerDrain); action == v1alpha1.TriggerDrain || (action != "" && policy.Spec.Provider.Terminates()) {
		policy.Spec.Triggers = []v1alpha1.Trigger{
			{Name: "repair", Condition: &v1alpha1.TriggerCondition{Type: broken, Status: "True"}, Action: action, For: pick[v1alpha1.Duration](w, "for", "", "30s"), GiveUpAfter: "1m"},
			{Name: "spot", Condition: &v1alpha1.TriggerCondition{Type: interrupted, Status: "True"}, Action: v1alpha1.TriggerDrain, Urgent: true},
		}
	}
	w.storePolicy(policy)
}
