package decide_test

import (
	"errors"
	"reflect"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/controllers/decide"
	"github.com/sundown-dev/sundown/controllers/room"
	"github.com/sundown-dev/sundown/drain"
	"github.com/sundown-dev/sundown/provider"
)

// This file serves Step as package termination does, but on the world's clock and in an order that the test chooses.

var (
	errProvider  = errors.New("status 503")
	errAdmission = errors.New("a webhook denied the request")
)

// memory is all that a crash loses.
type memory struct {
	removal, outdated, commit string
	sealHoldsAt               time.Time
	residents                 sets.Set[types.UID]
	attempts                  drain.Attempts
	reports                   map[decide.Errand]decide.Report
}

// flight is a call that has been sent. It takes effect when it lands, even if its sender has crashed.
type flight struct {
	decide.Call
	sent    time.Time
	version string
	sender  *memory
}

func (w *world) catchUp() { w.cachedNode, w.cachedPods = w.node, w.pods }

func (w *world) recall(node *corev1.Node) *memory {
	state, _ := v1alpha1.ReadState(node)
	if w.memory == nil || w.memory.removal != state.Removal.ID() {
		w.memory = &memory{removal: state.Removal.ID(), attempts: drain.Attempts{}, reports: map[decide.Errand]decide.Report{}}
	}
	if m := w.memory; !v1alpha1.Sealed(node) {
		m.sealHoldsAt = time.Time{}
	} else if m.sealHoldsAt.IsZero() {
		m.sealHoldsAt = w.now.Add(settle)
	}
	return w.memory
}

// reconcile takes one step from the cache, and reports whether that led to any request.
func (w *world) reconcile(crashAfterWrite bool) (acted bool) {
	if w.node == nil {
		return false
	}
	w.advance(time.Millisecond)
	node := w.cachedNode
	m := w.recall(node)
	if w.node == nil || m.outdated == node.ResourceVersion {
		return false
	}
	d := w.decide(node, m)
	w.wakeAt = d.WakeAt
	changed := !sameNode(node, d.Node)
	if changed {
		if node.ResourceVersion != w.node.ResourceVersion {
			return true // a conflict
		}
		w.checkWrite(d)
		w.store(d.Node)
		m.outdated = node.ResourceVersion
	}
	if crashAfterWrite || w.node == nil {
		w.memory = nil
		return changed
	}
	if !v1alpha1.Committed(node) {
		m.commit = d.Node.Annotations[v1alpha1.AnnotationCommit]
	}
	for _, move := range d.Moves {
		m.attempts[move.Target] = drain.Attempt{Outcome: w.move(move), Stamp: move.Stamp, RetryAt: w.now.Add(30 * time.Second)}
	}
	for _, call := range d.Calls {
		w.dispatch(d.Node, m, call)
	}
	return changed || len(d.Moves)+len(d.Calls) > 0
}

func sameNode(a, b *corev1.Node) bool {
	return reflect.DeepEqual(a.Labels, b.Labels) && reflect.DeepEqual(a.Annotations, b.Annotations) &&
		slices.Equal(a.Finalizers, b.Finalizers) && reflect.DeepEqual(a.Spec, b.Spec)
}

func (w *world) decide(node *corev1.Node, m *memory) decide.Decision {
	view := decide.View{
		Node: node, Namespace: v1alpha1.DefaultNamespace,
		Residents: m.residents, Attempts: m.attempts, Reports: m.reports, SealHoldsAt: m.sealHoldsAt,
		CommittedHere: v1alpha1.Committed(node) && node.Annotations[v1alpha1.AnnotationCommit] == m.commit,
	}
	if w.policy != nil {
		view.Policy = v1alpha1.PolicyFor(node, []v1alpha1.TerminationPolicy{*w.policy})
	}
	for asked := sets.New[decide.Need](); ; {
		d, err := decide.Step(w.now, view)
		w.must(err == nil, "Step failed: %v", err)
		if d.Need != decide.NeedNothing {
			w.must(!asked.Has(d.Need), "need %d was asked for twice", d.Need)
			asked.Insert(d.Need)
			w.fetch(&view, d)
			continue
		}
		if m.residents == nil && view.Snapshot != nil && v1alpha1.PhaseOf(node) == v1alpha1.PhaseDraining {
			m.residents = sets.New[types.UID]()
			for _, pod := range view.Snapshot.Pods {
				m.residents.Insert(pod.UID)
			}
		}
		w.must(d.WakeAt.IsZero() || d.WakeAt.After(w.now), "the step asks to be woken in the past, at %s", d.WakeAt)
		return d
	}
}

func (w *world) fetch(view *decide.View, asked decide.Decision) {
	switch asked.Need {
	case decide.NeedSnapshot:
		view.Snapshot = &drain.Snapshot{
			Settings: drain.Settings{DrainSpec: asked.Settings.Drain, Namespace: view.Namespace},
			Node:     view.Node, Pods: w.cachedPods, Budgets: []policyv1.PodDisruptionBudget{w.budget()},
		}
	case decide.NeedLivePods:
		view.Live = &drain.Snapshot{Node: view.Node, Pods: w.pods}
	case decide.NeedLiveVersion:
		view.LiveVersion = w.node.ResourceVersion
	case decide.NeedTurn:
		view.Turn = new(!w.noSlot)
	case decide.NeedSlot:
		view.Slot = new(!w.noSlot)
	case decide.NeedSeal:
		view.MaySeal = new(!w.noSlot)
	case decide.NeedMovePods:
		view.MayMovePods = new(true)
	case decide.NeedRoom:
		view.Room = &room.Answer{TooFew: w.noRoom && asked.Question.Automatic}
	case decide.NeedLocalData:
		view.LocalData = new([]drain.Blocker)
		if w.localData {
			*view.LocalData = []drain.Blocker{drain.Block(v1alpha1.CauseLocalData, "volume data lives on this machine")}
		}
	default:
		w.t.Fatalf("unknown need %d", asked.Need)
	}
}

func (w *world) dispatch(node *corev1.Node, m *memory, call decide.Call) {
	if call.Errand == decide.TerminateMachine {
		w.must(v1alpha1.Committed(node), "Terminate was asked for without a commit")
		if call.Provider.Terminates() && w.node.Annotations[v1alpha1.AnnotationCommit] != node.Annotations[v1alpha1.AnnotationCommit] {
			return // the live read finds that the commit no longer stands
		}
	}
	report := m.reports[call.Errand]
	report.Out = w.now
	m.reports[call.Errand] = report
	w.inFlight = append(w.inFlight, flight{Call: call, sent: w.now, version: node.ResourceVersion, sender: m})
}

func (w *world) land(i int) {
	f := w.inFlight[i]
	w.inFlight = slices.Delete(w.inFlight, i, i+1)
	report := f.sender.reports[f.Errand]
	report.Out = time.Time{}
	f.sender.reports[f.Errand] = report

	var state provider.State
	var err error
	switch {
	case w.node == nil, f.Errand == decide.Delete && f.version != w.node.ResourceVersion:
		return
	case f.Errand != decide.Delete && f.Errand != decide.TryDelete:
		state, err = w.callProvider(f.Call)
	case w.deleteRefused:
		err = errAdmission
	case f.Errand == decide.Delete:
		w.must(!v1alpha1.Held(w.node), "the Node was deleted with our finalizer still on it")
		w.removeNode()
	}
	f.sender.reports[f.Errand] = report.After(w.now, f.Call, state, err)
}

// round brings the cache and the calls up to date, and takes a step.
func (w *world) round() (acted bool) {
	for len(w.inFlight) > 0 {
		w.land(0)
	}
	w.catchUp()
	return w.reconcile(false)
}

// rest runs the controller on its own output, with the clock all but still, until it has nothing to do.
func (w *world) rest() {
	for rounds := 0; w.round(); rounds++ {
		w.must(rounds < 25, "the controller does not settle")
	}
	w.checkWaitIsExplained()
}
