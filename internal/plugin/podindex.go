package plugin

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/duration"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/await"
	"github.com/sundown-dev/sundown/drain"
	"github.com/sundown-dev/sundown/internal/reasons"
	"github.com/sundown-dev/sundown/internal/text"
)

type (
	source = await.Source[client.Object]
	event  = await.Event[client.Object]
)

// maxNodeWatches is how many nodes get watches of their own. More share one on the whole cluster.
const maxNodeWatches = 50

// nodesNamed watches the nodes, and perhaps others; with no names, all.
func (c *cluster) nodesNamed(names []string) source {
	return c.byName(&corev1.NodeList{}, metav1.ObjectNameField, names)
}

func (c *cluster) byName(kind client.ObjectList, field string, names []string) source {
	if len(names) == 0 || len(names) > maxNodeWatches {
		return await.Objects[client.Object](c, kind)
	}
	var sources []source
	for _, name := range names {
		sources = append(sources, await.Objects[client.Object](c, kind, client.MatchingFields{field: name}))
	}
	return await.Merge(sources...)
}

// ifPermitted lets a user who may only see nodes do without the rest. On a 403 it calls denied, on the source's
// goroutine, and sends no more events. A permission that is lost during the watch is treated the same way.
func ifPermitted(s source, denied func()) source {
	return func(ctx context.Context, emit func(event)) error {
		synced := false
		err := s(ctx, func(e event) {
			synced = synced || e.Type == await.Synced
			emit(e)
		})
		if !apierrors.IsForbidden(err) {
			return err
		}
		denied()
		if !synced {
			emit(event{Type: await.Synced})
		}
		<-ctx.Done()
		return ctx.Err()
	}
}

// podIndex holds the pods of the selected nodes, by node name.
type podIndex struct {
	pods map[string]map[types.UID]*corev1.Pod
	// forbidden is set if the user may not list pods.
	forbidden atomic.Bool
}

func newPodIndex() *podIndex { return &podIndex{pods: map[string]map[types.UID]*corev1.Pod{}} }

func (s *podIndex) source(c *cluster, names []string) source {
	return ifPermitted(c.byName(&corev1.PodList{}, drain.NodeNameField, names), func() { s.forbidden.Store(true) })
}

func (s *podIndex) observe(e event) {
	pod, isPod := e.Object.(*corev1.Pod)
	if !isPod {
		return
	}
	node := pod.Spec.NodeName
	if s.pods[node] == nil {
		s.pods[node] = map[types.UID]*corev1.Pod{}
	}
	if s.pods[node][pod.UID] = pod; e.Type == await.Gone {
		delete(s.pods[node], pod.UID)
	}
}

// left returns the pods that still have to leave the node.
func (s *podIndex) left(node string) []*corev1.Pod {
	if s.forbidden.Load() {
		return nil // the pods that were seen earlier may be gone by now
	}
	pods := slices.DeleteFunc(slices.Collect(maps.Values(s.pods[node])), func(p *corev1.Pod) bool { return drain.Finished(p) || drain.Stays(p) })
	slices.SortFunc(pods, func(a, b *corev1.Pod) int { return strings.Compare(a.Namespace+"/"+a.Name, b.Namespace+"/"+b.Name) })
	return pods
}

// nodeStatus is a node as the plugin shows it, in tables and with -o.
type nodeStatus struct {
	Name      string         `json:"name"`
	Policy    string         `json:"policy,omitempty"`
	Unmanaged string         `json:"unmanaged,omitempty"`
	Phase     v1alpha1.Phase `json:"phase,omitempty"`
	Since     time.Time      `json:"since,omitzero"`
	// Reason is set from terminable on. KeptDrained is set for a node that stays drained until its cause is removed.
	Reason      v1alpha1.Reason `json:"reason,omitempty"`
	KeptDrained bool            `json:"keptDrained,omitempty"`
	Maintenance string          `json:"maintenance,omitempty"`
	// Deadline is set while the node is draining.
	Deadline time.Time `json:"deadline,omitzero"`
	// PodsLeft is absent if the user may not list pods.
	PodsLeft    *int           `json:"podsLeft,omitempty"`
	BlockedBy   v1alpha1.Cause `json:"blockedBy,omitempty"`
	Detail      []string       `json:"detail,omitempty"`
	RequestedBy string         `json:"requestedBy,omitempty"`
	Automatic   bool           `json:"automatic,omitempty"`
	Committed   bool           `json:"committed,omitempty"`
	Deleted     bool           `json:"deleted,omitempty"`
	NotReady    bool           `json:"notReady,omitempty"`
}

func (s *podIndex) describe(node *corev1.Node) nodeStatus {
	status := nodeStatus{
		Name: node.Name, Policy: node.Labels[v1alpha1.LabelPolicy], Unmanaged: whyUnmanaged(node), Phase: v1alpha1.PhaseOf(node),
		BlockedBy: v1alpha1.BlockedBy(node), Committed: v1alpha1.Committed(node), NotReady: !v1alpha1.NodeReady(node),
	}
	if !s.forbidden.Load() {
		status.PodsLeft = new(len(s.left(node.Name)))
	}
	for line := range strings.Lines(node.Annotations[v1alpha1.AnnotationDetail]) {
		status.Detail = append(status.Detail, text.Line(line))
	}
	state, _ := v1alpha1.ReadState(node) // the detail already reports an unreadable record
	if state.Phase == status.Phase {
		status.Since = state.Since
	}
	if status.KeptDrained = state.KeptDrained(); status.Phase.Leaving() {
		status.Reason = v1alpha1.ReasonOf(node)
	}
	if why, wanted := v1alpha1.MaintenanceOf(node); wanted {
		status.Maintenance = text.Clip(text.Line(why), 200)
	}
	if removal := state.Removal; removal != nil {
		status.RequestedBy, status.Automatic = text.Line(removal.By), reasons.Of(removal).Automatic
		if status.Phase == v1alpha1.PhaseDraining {
			status.Deadline = removal.Due()
		}
	}
	return status
}

// whyUnmanaged returns "" for a managed node.
func whyUnmanaged(node *corev1.Node) string {
	if why := v1alpha1.WhyUnmanaged(node); why != "" && !v1alpha1.PhaseOf(node).Leaving() {
		return text.Line(why)
	}
	if !metav1.HasLabel(node.ObjectMeta, v1alpha1.LabelPolicy) {
		return "no policy manages it"
	}
	return ""
}

func (n nodeStatus) phase() string {
	if n.Deleted {
		return "deleted"
	}
	// One word, so that cut and awk can split the columns.
	return strings.ReplaceAll(n.Phase.Describe(), " ", "-")
}

func (n nodeStatus) age(now time.Time) string {
	if n.Since.IsZero() || n.Deleted {
		return "-"
	}
	return duration.HumanDuration(max(now.Sub(n.Since), 0))
}

func (n nodeStatus) pods() string {
	switch {
	case n.Deleted:
		return "-"
	case n.PodsLeft == nil:
		return "?"
	}
	return strconv.Itoa(*n.PodsLeft)
}
