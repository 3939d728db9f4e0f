package drain

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// NodeNameField selects objects by their node. The API server knows it for pods; a cache needs an index of this name.
const NodeNameField = "spec.nodeName"

// Snapshot is a node and everything that bears on draining it. It may share memory with a cache, so
// it is only ever read.
type Snapshot struct {
	Node *corev1.Node
	Pods []corev1.Pod
	// Budgets are all those in the namespaces of the pods that have to leave.
	Budgets []policyv1.PodDisruptionBudget
}

// Take reads a snapshot of the node.
func Take(ctx context.Context, reader client.Reader, node *corev1.Node) (*Snapshot, error) {
	pods, err := PodsOn(ctx, reader, node.Name)
	if err != nil {
		return nil, err
	}
	s := &Snapshot{Node: node, Pods: pods}
	namespaces := sets.New[string]()
	for i := range pods {
		if pod := &pods[i]; !Finished(pod) && !Stays(pod) {
			namespaces.Insert(pod.Namespace)
		}
	}
	for _, namespace := range sets.List(namespaces) {
		var budgets policyv1.PodDisruptionBudgetList
		if err := reader.List(ctx, &budgets, client.InNamespace(namespace)); err != nil {
			return nil, fmt.Errorf("list the budgets in namespace %s: %w", namespace, err)
		}
		s.Budgets = append(s.Budgets, budgets.Items...)
	}
	return s, nil
}

// PodsOn lists the pods that are bound to the node.
func PodsOn(ctx context.Context, reader client.Reader, node string) ([]corev1.Pod, error) {
	var pods corev1.PodList
	if err := reader.List(ctx, &pods, client.MatchingFields{NodeNameField: node}); err != nil {
		return nil, fmt.Errorf("list the pods on node %s: %w", node, err)
	}
	return pods.Items, nil
}
