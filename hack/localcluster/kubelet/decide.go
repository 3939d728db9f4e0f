package kubelet

import (
	"time"

	corev1 "k8s.io/api/core/v1"
)

// state is what a pod's status says, as far as we set it.
type state struct {
	phase corev1.PodPhase
	ready bool
}

// clocks are when a live kubelet first saw a pod, and first saw it terminating.
// The API's own timestamps are whole seconds, too coarse for tests.
type clocks struct{ started, terminating time.Time }

// decision is what a pod needs next.
type decision struct {
	state  state
	remove bool
	wake   time.Duration // when to look again; zero waits for an event
}

// decide reads nothing and writes nothing.
func decide(now time.Time, pod *corev1.Pod, nodeDead bool, seen clocks) decision {
	current := stateOf(pod)
	if nodeDead {
		return decision{state: state{phase: current.phase}}
	}
	next := run(now, pod, seen.started)
	if pod.DeletionTimestamp == nil {
		return next
	}

	var grace time.Duration
	if seconds := pod.DeletionGracePeriodSeconds; seconds != nil {
		grace = time.Duration(*seconds) * time.Second
	}
	left := seen.terminating.Add(min(duration(pod, StopAfter), grace)).Sub(now)
	if left > 0 && !finished(next.state.phase) {
		if next.wake == 0 || left < next.wake {
			next.wake = left
		}
		return next
	}

	// The API server sets the grace to 0 before it removes a pod, in a write of its own. So a pod with no grace and
	// no finalizer is left from a delete that was interrupted, and needs another.
	stopped := decision{state: current, remove: grace > 0 || len(pod.Finalizers) == 0}
	switch {
	case len(pod.Finalizers) == 0: // about to vanish, so not worth a write
	case finished(next.state.phase):
		stopped.state = next.state
	default:
		stopped.state = state{phase: corev1.PodFailed}
	}
	return stopped
}

// run decides for a pod that nobody has stopped.
func run(now time.Time, pod *corev1.Pod, started time.Time) decision {
	if finished(pod.Status.Phase) {
		return decision{state: stateOf(pod)}
	}
	if exit := corev1.PodPhase(pod.Annotations[Exit]); finished(exit) {
		return decision{state: state{phase: exit}}
	}
	starting := max(0, started.Add(duration(pod, StartAfter)).Sub(now))
	ready := starting == 0 && pod.Annotations[Unready] != "true"
	return decision{state: state{phase: corev1.PodRunning, ready: ready}, wake: starting}
}

func stateOf(pod *corev1.Pod) state {
	s := state{phase: pod.Status.Phase}
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodReady {
			s.ready = condition.Status == corev1.ConditionTrue
		}
	}
	return s
}

func finished(phase corev1.PodPhase) bool {
	return phase == corev1.PodSucceeded || phase == corev1.PodFailed
}

func dead(node *corev1.Node) bool { return node.Annotations[Dead] == "true" }

func duration(pod *corev1.Pod, key string) time.Duration {
	d, err := time.ParseDuration(pod.Annotations[key])
	if err != nil {
		return 0
	}
	return d
}
