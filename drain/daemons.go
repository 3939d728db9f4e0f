package drain

import (
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/sundown-dev/sundown/api/v1alpha1"
)

// stage orders the daemon pods that are stopped. Each stage has gone before the next starts.
type stage int

const (
	// stageVolumeUsers need a CSI node plugin to unmount their volumes.
	stageVolumeUsers stage = iota
	stageOrdinary
	// stageSystem is what the other pods run on, such as the network and storage plugins.
	stageSystem
)

func stageOf(pod *corev1.Pod) stage {
	switch {
	case slices.ContainsFunc(pod.Spec.Volumes, registersPlugin):
		return stageSystem
	case len(ClaimsOf(pod)) > 0 || slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.CSI != nil }):
		return stageVolumeUsers
	case critical(pod):
		return stageSystem
	}
	return stageOrdinary
}

// registersPlugin detects a CSI node plugin, whatever its priority: each one mounts the kubelet's plugin registry.
func registersPlugin(v corev1.Volume) bool {
	return v.HostPath != nil && strings.Contains(v.HostPath.Path, "/plugins_registry")
}

// asksToStop reports whether the policy, or the daemon pod itself, asks for it to be stopped.
func (s *Snapshot) asksToStop(pod *corev1.Pod) bool {
	return s.Settings.DaemonPods == v1alpha1.DaemonPodsStop || optsIn(pod, autoscalerEvictDaemons)
}

// considerStopping marks a pod that stays to be stopped last, if it is a daemon pod and that was asked for.
func (p *Plan) considerStopping(pod *Pod) {
	object := pod.object
	if !daemon(object) || mirror(object) || pod.Group == GroupOwn {
		return
	}
	optOut, optedOut := findOptOut(object, autoscalerEvictDaemons)
	if optOut.unreadable {
		p.warn(pod, optOut.String())
	}
	if !p.snapshot.asksToStop(object) || optedOut || skipLabel(object, p.now) != "" {
		return
	}
	if marker, marked := waitMarker(object, p.now); marked {
		p.warn(pod, fmt.Sprintf("it is not stopped, and ends with the machine: %s", marker))
		return
	}
	pod.StopsLast, pod.Reason = true, "DaemonSet, stopped last"
}

// Daemons returns the plan for stopping the pods that have StopsLast, on a node whose seal has held since that time.
func (p Plan) Daemons(sealed time.Time) Plan {
	daemons := Plan{Node: p.Node, now: p.now, snapshot: p.snapshot, progress: p.progress}
	finder := newBudgetFinder(p.snapshot.Budgets)
	for _, pod := range p.Pods {
		switch {
		case !pod.StopsLast:
			continue
		case pod.object.DeletionTimestamp != nil:
			daemons.treatTerminating(&pod)
		case kubeletUnreachable(p.snapshot.Node):
			daemons.warn(&pod, "it is not stopped, since its kubelet does not report")
		case arrivedAfter(pod.object, sealed):
			// Its DaemonSet would recreate it every time it was stopped.
			daemons.warn(&pod, "it got past the seal, so it is not stopped again; check that the seal's ValidatingAdmissionPolicy is installed")
		default:
			pod.Treatment, pod.budgets = Evict, finder.of(pod.object)
		}
		daemons.Pods = append(daemons.Pods, pod)
	}
	daemons.progress = p.progress.extendedFor(daemons.Pods, sealed)
	return daemons
}

// extendedFor extends the deadline if too little of it is left for the daemon pods. They cannot be stopped before
// the seal, so each stage gets its grace period from then on, up to the deadline's original length.
func (p Progress) extendedFor(daemons []Pod, sealed time.Time) Progress {
	if p.Deadline.IsZero() || sealed.IsZero() {
		return p
	}
	var longest [stageSystem + 1]time.Duration
	for i := range daemons {
		stage := stageOf(daemons[i].object)
		longest[stage] = max(longest[stage], graceOf(daemons[i].object))
	}
	needed := longest[stageVolumeUsers] + longest[stageOrdinary] + longest[stageSystem]
	if until := sealed.Add(min(needed, p.Deadline.Sub(p.deadlineStart()))); until.After(p.Deadline) {
		p.Deadline, p.DeadlineSeen = until, sealed
	}
	return p
}

// WaitsForVolumeUser reports whether a remaining pod has a volume that a CSI node plugin must unmount.
func (p Plan) WaitsForVolumeUser() bool {
	return slices.ContainsFunc(p.Pods, func(pod Pod) bool { return pod.Holds() && stageOf(pod.object) == stageVolumeUsers })
}

func kubeletUnreachable(node *corev1.Node) bool {
	return slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionUnknown
	})
}
