package workload

import (
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sundown-dev/sundown/api/v1alpha1"
)

// A scale-down that is given up can leave a workload short. The next would take that for normal, and cost it another pod.
// So the node keeps its record of that workload until it is back.

// NotBackField selects nodes by the UIDs in NotBackOn. A cache needs an index of this name.
const NotBackField = "notBack"

// NotBackOn returns the UIDs of the workloads that the node's last scale-down has left short.
func NotBackOn(node *corev1.Node) (uids []string) {
	if !strings.Contains(node.Annotations[v1alpha1.AnnotationState], `"notBack"`) {
		return nil // which saves reading the record at every event of every node
	}
	state, _ := v1alpha1.ReadState(node) // an unreadable record names none
	for _, record := range ptr.Deref(state.NotBack, v1alpha1.Displaced{}).Workloads {
		uids = append(uids, string(record.UID))
	}
	return uids
}

// NotBack returns the part of the record whose workloads have fewer Ready pods than it says, or nil.
func NotBack(workloads []*Workload, displaced *v1alpha1.Displaced) *v1alpha1.Displaced {
	var short []v1alpha1.DisplacedWorkload
	for _, record := range ptr.Deref(displaced, v1alpha1.Displaced{}).Workloads {
		// Nothing would show that an owner of an unknown kind has stopped wanting the pod.
		if slices.ContainsFunc(workloads, func(w *Workload) bool {
			return w.UID == record.UID && w.ready < min(record.Ready, ptr.Deref(w.wants, 0))
		}) {
			short = append(short, v1alpha1.DisplacedWorkload{WorkloadReference: record.WorkloadReference, Placed: record.Placed, Ready: record.Ready})
		}
	}
	if short == nil {
		return nil
	}
	return &v1alpha1.Displaced{Workloads: short}
}

// readLeftShortBy finds the nodes whose scale-down the workload has not come back from.
func (w *Workload) readLeftShortBy(ctx context.Context, reader client.Reader) error {
	var nodes corev1.NodeList
	err := reader.List(ctx, &nodes, client.MatchingFields{NotBackField: string(w.UID)})
	for i := range nodes.Items {
		if state, _ := v1alpha1.ReadState(&nodes.Items[i]); NotBack([]*Workload{w}, state.NotBack) != nil {
			w.leftShortBy = append(w.leftShortBy, nodes.Items[i].Name)
		}
	}
	return err
}
