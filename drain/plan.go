package drain

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/internal/text"
)

// Treatment is what a drain does with a pod.
type Treatment string

// The treatments.
const (
	// Ignore a pod that has finished.
	Ignore Treatment = "Ignore"
	// Stay is for a pod that ends with its node.
	Stay Treatment = "Stay"
	// Evict the pod, with its own grace, when its budget allows.
	Evict Treatment = "Evict"
	// Surge rolls the pod's Deployment, which stops the pod once another is Ready.
	Surge Treatment = "Surge"
	// Wait for a protected pod to finish.
	Wait Treatment = "Wait"
	// Terminating pods are already stopping, and are waited for.
	Terminating Treatment = "Terminating"
	// Stuck pods are so far past their grace that they are waited for no longer.
	Stuck Treatment = "Stuck"
)

// Group is a set of pods that leave together. The next waits while these are stopping, since the earlier may need the later.
type Group string

// The groups, in order.
const (
	GroupOrdinary Group = "Ordinary"
	GroupCritical Group = "Critical"
	GroupOwn      Group = "Sundown"
)

var groups = []Group{GroupOrdinary, GroupCritical, GroupOwn}

// Progress is how far a drain has got. It is empty for one that has not started.
type Progress struct {
	// Removal names the removal, across nodes.
	Removal  string
	Started  time.Time
	Deadline time.Time
	// DeadlineSeen is when the deadline was set. If that was after Started, its time counts from then.
	DeadlineSeen time.Time
	// Residents, if known, are the pods that were on the node when the drain started. Pod timestamps are in whole
	// seconds, too coarse to recognize a replacement that came back at once.
	Residents sets.Set[types.UID]
	// LocalData is from LocalDataInUse. It may have come after the preflight, and its pods are not moved.
	LocalData []Blocker
}

// Plan says what draining a node takes.
type Plan struct {
	Node string `json:"node"`
	// Pods are in the order in which they leave.
	Pods []Pod `json:"pods"`
	// Attachments have to go after the pods have.
	Attachments []Attachment `json:"attachments,omitempty"`
	// Warnings say what would be lost, and which values could not be read.
	Warnings []string `json:"warnings,omitempty"`

	now      time.Time
	snapshot *Snapshot
	progress Progress
	// deferred are the pods that are not to be moved yet.
	deferred sets.Set[types.UID]
	// placeholders keep room for the pods with these UIDs.
	placeholders map[types.UID]types.NamespacedName
	// protectionEnds is the soonest that a pod's marker runs out.
	protectionEnds time.Time
}

// Pod is one pod's part in a Plan.
type Pod struct {
	Namespace string    `json:"namespace"`
	Name      string    `json:"name"`
	Treatment Treatment `json:"treatment"`
	// Reason explains any treatment but Evict.
	Reason string `json:"reason,omitempty"`
	Group  Group  `json:"group"`
	// ComesBack is set if a replacement could land on the same node. The pod then goes last in its group, behind the seal.
	ComesBack bool `json:"comesBack,omitempty"`
	// StopsLast is set on a daemon pod that stays through the drain, and is stopped just before the commit. See Plan.Daemons.
	StopsLast bool `json:"stopsLast,omitempty"`

	object     *corev1.Pod
	budgets    budgets
	deployment *appsv1.Deployment
	// cause goes with Wait.
	cause v1alpha1.Cause
}

func (p *Pod) String() string { return p.Namespace + "/" + p.Name }

// Holds reports whether the node has to wait for the pod.
func (p *Pod) Holds() bool {
	return p.Treatment != Ignore && p.Treatment != Stay && p.Treatment != Stuck
}

// wave orders the pods: two waves to a group, and then the daemon pods.
func (p *Pod) wave() int {
	if p.StopsLast {
		return 2*len(groups) + int(stageOf(p.object))
	}
	wave := 2 * slices.Index(groups, p.Group)
	if p.ComesBack {
		wave++
	}
	return wave
}

// NewPlan decides what happens to each pod in the snapshot.
func NewPlan(now time.Time, s *Snapshot, progress Progress) Plan {
	plan := Plan{Node: s.Node.Name, Pods: make([]Pod, 0, len(s.Pods)), now: now, snapshot: s, progress: progress}
	finder := newBudgetFinder(s.Budgets)
	for i := range s.Pods {
		object := &s.Pods[i]
		pod := Pod{Namespace: object.Namespace, Name: object.Name, Group: s.groupOf(object), object: object}
		plan.treat(&pod)
		if pod.Holds() {
			pod.budgets, pod.ComesBack = finder.of(object), progress.couldComeBack(object)
		}
		plan.Pods = append(plan.Pods, pod)
	}
	slices.SortFunc(plan.Pods, func(a, b Pod) int {
		return cmp.Or(a.wave()-b.wave(), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	slices.Sort(plan.Warnings)
	plan.Attachments = s.attachments(plan.Pods)
	return plan
}

// Left counts the pods that the node still has to wait for.
func (p Plan) Left() int {
	left := 0
	for i := range p.Pods {
		if p.Pods[i].Holds() {
			left++
		}
	}
	return left
}

// ProtectionEnds returns when a pod's marker next runs out, which changes the plan with no event; zero if none will.
func (p Plan) ProtectionEnds() time.Time { return p.protectionEnds }

// Foreseen returns what would block the removal if nothing changed. The API server is not asked, so
// a refusal by somebody's webhook is not among them.
func (p Plan) Foreseen() []Blocker {
	blockers := slices.Concat(p.Preflight(nil), HoldBlockers(p.snapshot.Node, v1alpha1.PreTerminate),
		p.predictedMoveBlockers(), p.Daemons(time.Time{}).predictedMoveBlockers())
	for i := range p.Pods {
		switch pod := &p.Pods[i]; pod.Treatment {
		case Wait:
			blockers = append(blockers, pod.blockWaiting())
		case Terminating:
			blockers = append(blockers, p.overdue(pod)...)
		default:
		}
	}
	return SortBlockers(blockers)
}

// treat chooses the pod's treatment. The first case that matches applies.
func (p *Plan) treat(pod *Pod) {
	object := pod.object
	if Finished(object) {
		pod.Treatment, pod.Reason = Ignore, string(object.Status.Phase)
		return
	}
	for _, ignored := range ignoredMarkers(object) {
		p.warn(pod, ignored)
	}
	marker, marked := waitMarker(object, p.now)
	p.protectionEnds = Earliest(p.protectionEnds, marker.until)
	switch stays := whyStays(object, p.now); {
	case stays != "":
		pod.Treatment, pod.Reason = Stay, stays
		p.considerStopping(pod)
	case object.DeletionTimestamp != nil:
		p.treatTerminating(pod)
	case marked:
		pod.Treatment, pod.Reason, pod.cause = Wait, marker.String(), v1alpha1.CauseDoNotDisrupt
		if marker.unreadable {
			p.warn(pod, pod.Reason)
		}
		if d := p.snapshot.deploymentOf(object); d != nil && p.surgeBegun(d, object) {
			pod.deployment = d
			p.warn(pod, "its marker came after its surge began, so the surge is undone, unless the new pod is Ready already")
		}
	case bare(object) && p.snapshot.Settings.BarePods == v1alpha1.BarePodsBlock:
		pod.Treatment, pod.Reason, pod.cause = Wait, "it has no controller, and drain.barePods is Block", v1alpha1.CauseBarePod
	default:
		p.treatMovable(pod)
	}
}

func (p *Plan) treatMovable(pod *Pod) {
	object := pod.object
	pod.Treatment = Evict
	p.considerSurge(pod)
	if bare(object) {
		p.warn(pod, "it has no controller, so nothing will replace it")
	}
	if volumes := emptyDirsAtRisk(object); len(volumes) > 0 {
		p.warn(pod, "the data in emptyDir "+text.List(volumes, 3)+" will be lost")
	}
	if graceOf(object) == 0 {
		p.warn(pod, "its terminationGracePeriodSeconds is 0, so it leaves the API while it may still run")
	}
	if m, optedOut := findOptOut(object, autoscalerSafeToEvict); optedOut {
		p.warn(pod, fmt.Sprintf("%s=%.40q keeps it from automatic removal only", m.key, m.value))
	}
}

func (p *Plan) warn(pod *Pod, warning string) {
	p.Warnings = append(p.Warnings, text.Line(fmt.Sprintf("pod %s: %s", pod, warning)))
}

func (p *Pod) blockWaiting() Blocker {
	if p.cause == v1alpha1.CauseBarePod {
		return p.block(p.cause, p.Reason+"; wait for it to finish, delete it or set a deadline")
	}
	return p.block(p.cause, p.Reason+"; wait for it to finish, remove that marker or set a deadline")
}

func (s *Snapshot) groupOf(pod *corev1.Pod) Group {
	switch {
	case Own(pod, s.Settings.Namespace):
		return GroupOwn
	case critical(pod):
		return GroupCritical
	}
	return GroupOrdinary
}

// couldComeBack reports whether the cordon would not stop the pod's replacement: it tolerates the
// cordon, or got past it somehow itself.
func (p Progress) couldComeBack(pod *corev1.Pod) bool {
	return arrivedAfter(pod, p.Started) || (p.Residents != nil && !p.Residents.Has(pod.UID)) || ToleratesCordon(pod)
}
