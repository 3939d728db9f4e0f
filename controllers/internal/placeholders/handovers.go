package placeholders

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/drain"
)

// replacementTimeout is how long room is kept for a replacement that does not come. It does not run while the old pod stops.
const replacementTimeout = 30 * time.Second

// Handovers follows room from the deletion of its placeholder until a replacement pod is bound. The scheduler may give it
// to another placeholder meanwhile. The replacement will preempt that one, so no drain may count on it.
//
// It is safe for concurrent use.
type Handovers struct {
	cached client.Reader
	wake   func(node string)

	mu sync.Mutex
	// open are by the UID of the pod's controller, the oldest first.
	open map[types.UID][]*handover
}

type handover struct {
	host string
	pod  types.UID
	// earlier are the pods that were on the host already, and so have room of their own.
	earlier sets.Set[types.UID]
	// waiting are the nodes to wake at its end.
	waiting sets.Set[string]
	timeout *time.Timer
}

// NewHandovers returns Handovers that call wake when a node's placeholder may count after all.
func NewHandovers(cached client.Reader, wake func(node string)) *Handovers {
	return &Handovers{cached: cached, wake: wake, open: map[types.UID][]*handover{}}
}

// Begin is to be called before the move's placeholder is deleted.
func (h *Handovers) Begin(ctx context.Context, move drain.Move) error {
	var freed corev1.Pod
	if err := h.cached.Get(ctx, move.Placeholder, &freed); err != nil || freed.Spec.NodeName == "" {
		return client.IgnoreNotFound(err)
	}
	neighbours, err := drain.PodsOn(ctx, h.cached, freed.Spec.NodeName)
	if err != nil {
		return err
	}
	begun := &handover{host: freed.Spec.NodeName, pod: move.UID, earlier: sets.New[types.UID](), waiting: sets.New[string]()}
	for i := range neighbours {
		begun.earlier.Insert(neighbours[i].UID)
	}
	controller := types.UID(freed.Labels[v1alpha1.LabelPlaceholder])

	h.mu.Lock()
	defer h.mu.Unlock()
	h.open[controller] = append(h.open[controller], begun)
	begun.timeout = time.AfterFunc(replacementTimeout, func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		h.end(controller, begun)
	})
	return nil
}

// PodChanged takes a pod before and after an event. One of them may be nil.
func (h *Handovers) PodChanged(before, after *corev1.Pod) {
	pod := cmp.Or(after, before)
	controller := metav1.GetControllerOfNoCopy(pod)
	if controller == nil {
		return
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	open := h.open[controller.UID]
	for _, moved := range open {
		switch {
		case moved.pod != pod.UID:
		case after == nil:
			moved.timeout.Reset(replacementTimeout)
		case after.DeletionTimestamp != nil:
			moved.timeout.Stop()
		}
	}
	if len(open) > 0 && after != nil && after.Spec.NodeName != "" && (before == nil || before.Spec.NodeName == "") {
		onItsHost := slices.IndexFunc(open, func(moved *handover) bool { return moved.host == after.Spec.NodeName })
		h.end(controller.UID, open[max(onItsHost, 0)])
	}
}

func (h *Handovers) end(controller types.UID, ended *handover) {
	ended.timeout.Stop()
	if h.open[controller] = slices.DeleteFunc(h.open[controller], func(other *handover) bool { return other == ended }); len(h.open[controller]) == 0 {
		delete(h.open, controller)
	}
	for node := range ended.waiting {
		h.wake(node)
	}
}

// Promised names those of the node's placeholders that may have taken room which is meant for a replacement.
func (h *Handovers) Promised(node string, placeholders map[string]*corev1.Pod) sets.Set[string] {
	byHost := map[string][]*corev1.Pod{}
	for _, pod := range placeholders {
		byHost[pod.Spec.NodeName] = append(byHost[pod.Spec.NodeName], pod)
	}
	promised := sets.New[string]()
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, open := range h.open {
		for _, moved := range open {
			for _, pod := range byHost[moved.host] {
				if !moved.earlier.Has(pod.UID) {
					promised.Insert(pod.Name)
					moved.waiting.Insert(node)
				}
			}
		}
	}
	return promised
}
