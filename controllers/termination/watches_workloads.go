package termination

import (
	"context"
	"errors"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/controllers/caches"
	"github.com/sundown-dev/sundown/controllers/decide"
	"github.com/sundown-dev/sundown/drain"
	"github.com/sundown-dev/sundown/internal/placeholder"
	"github.com/sundown-dev/sundown/internal/workload"
)

// gatherReplacements is how long a node's detail may trail the replacement pod that it names. It makes one look of a
// burst of events: the scheduler can touch thousands of Pending pods at once.
const gatherReplacements = 500 * time.Millisecond

// waitsForWhatItRead reports whether a change to a budget, a workload or a volume that the decision has read can move the node on.
func waitsForWhatItRead(d decide.Decision) bool {
	if d.Node == nil {
		return false
	}
	cause := v1alpha1.BlockedBy(d.Node)
	return v1alpha1.PhaseOf(d.Node).Disruptive() || len(workload.NotBackOn(d.Node)) > 0 || (cause != "" && slices.Contains(endedByWhatWasRead, cause))
}

var endedByWhatWasRead = slices.Concat(
	v1alpha1.BudgetChanged.Wakes(), v1alpha1.VolumeChanged.Wakes(), v1alpha1.JobChanged.Wakes(), v1alpha1.WorkloadChanged.Wakes())

// wakeReaders queues the nodes that wait on the object, as it is or as it was.
func wakeReaders[T client.Object](r *reconciler, c change[T], q queue, after time.Duration) {
	if c.kind == listed {
		return
	}
	nodes := r.reads.ReadersOf(c.object)
	if c.kind == updated {
		nodes = append(nodes, r.reads.ReadersOf(c.previous)...)
	}
	for _, node := range nodes {
		add(q, node, ordinaryPriority, after)
	}
}

func (r *reconciler) podChanged(ctx context.Context, c change[*corev1.Pod], q queue) error {
	before, after := c.previous, c.object
	if c.kind == deleted {
		before, after = c.object, nil
	}
	r.planner.PodChanged(before, after)
	r.handovers.PodChanged(before, after)
	pod := c.object
	if node := placeholder.NodeOf(pod); node != "" && pod.Namespace == r.Namespace {
		add(q, node, drainPriority, gatherPlaceholders)
	}
	if c.kind == listed {
		return nil
	}
	if c.kind == deleted || drain.Unready(pod) || (c.kind == updated && drain.Unready(c.previous)) {
		wakeReaders(r, c, q, gatherReplacements)
	}
	if drain.Own(pod, r.Namespace) {
		return errors.Join(r.wakeBlocked(ctx, q, v1alpha1.SundownPodChanged), r.wakeIfConcerned(ctx, q, pod.Spec.NodeName))
	}
	return r.wakeIfConcerned(ctx, q, pod.Spec.NodeName)
}

func ownerChanged[T client.Object](r *reconciler) onChange[T] {
	return func(_ context.Context, c change[T], q queue) error {
		wakeReaders(r, c, q, gatherReplacements)
		return nil
	}
}

func (r *reconciler) budgetChanged(_ context.Context, c change[*policyv1.PodDisruptionBudget], q queue) error {
	wakeReaders(r, c, q, 0)
	return nil
}

// deploymentChanged does not wait, since a surge follows its Deployment step by step.
func (r *reconciler) deploymentChanged(_ context.Context, c change[*appsv1.Deployment], q queue) error {
	wakeReaders(r, c, q, 0)
	return nil
}

func (r *reconciler) serviceChanged(ctx context.Context, c change[*corev1.Service], q queue) error {
	// A node that has left the load balancers does not go back, so only a Service that kept one there matters.
	if (c.kind != deleted || !drain.LocalTraffic(c.object)) && (c.kind != updated || !drain.LocalTraffic(c.previous)) {
		return nil
	}
	var nodes corev1.NodeList
	err := r.cached.List(ctx, &nodes, client.MatchingFields{caches.PhaseField: string(v1alpha1.PhaseDraining)})
	for i := range nodes.Items {
		if v1alpha1.InLoadBalancers(&nodes.Items[i]) {
			enqueue(q, &nodes.Items[i])
		}
	}
	return err
}
