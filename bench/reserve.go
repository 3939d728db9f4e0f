package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/await"
	"github.com/sundown-dev/sundown/drain"
	"github.com/sundown-dev/sundown/hack/localcluster"
)

// So many pods of this size fill a node exactly.
const reserveNodes, reservePodsEach, reservePodMilliCPU = 3, 4, 2000

// This pool adds whatever the batch's pods need, and removes nothing.
const growingPool = `
apiVersion: karpenter.kwok.sh/v1alpha1
kind: KWOKNodeClass
metadata: {name: bench}
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: bench}
spec:
  disruption: {consolidateAfter: Never, budgets: [{nodes: "0"}]}
  template:
    metadata: {labels: {` + batchLabel + `: %s}}
    spec:
      nodeClassRef: {group: karpenter.kwok.sh, kind: KWOKNodeClass, name: bench}
      requirements: [{key: kubernetes.io/os, operator: In, values: [linux]}]
`

// reserveRoom drains a node of a full cluster, first without drain.reserveRoom and then with it. It fails unless
// Karpenter then adds a node before the first eviction, and no pod of the workload is ever unschedulable.
func reserveRoom(ctx context.Context, s settings) error {
	fmt.Printf("1 of %d full nodes, whose pods are behind maxUnavailable: 1, with Karpenter as the autoscaler\n", reserveNodes)
	if s.karpenter == nil {
		fmt.Println("  not run: it needs Karpenter")
		return nil
	}
	for _, reserves := range []bool{false, true} {
		if err := withCluster(ctx, false, func(ctx context.Context, l *benchCluster) error {
			node, err := l.prepareFullCluster(ctx, *s.karpenter, reserves)
			if err != nil {
				return err
			}
			d, err := l.drainIntoNewNodes(ctx, node)
			if err != nil {
				return err
			}
			fmt.Printf("  reserveRoom: %-5t  a node was Ready after %.1f s, the first eviction came after %.1f s, the Node went after %.1f s; %d pods were unschedulable\n",
				reserves, d.added.Seconds(), d.evicted.Seconds(), d.gone.Seconds(), len(d.unschedulable))
			if reserves && (d.added == 0 || d.added > d.evicted || len(d.unschedulable) > 0) {
				return errors.New("the room was not there first")
			}
			return nil
		}); err != nil {
			return err
		}
	}
	return nil
}

func (l *benchCluster) prepareFullCluster(ctx context.Context, karpenter karpenterKwok, reserves bool) (*corev1.Node, error) {
	batch := l.newBatch()
	if err := errors.Join(l.install(ctx, "1"), l.editPolicy(ctx, policyName, func(spec *v1alpha1.TerminationPolicySpec) { spec.Drain.ReserveRoom = reserves }), l.start(ctx)); err != nil {
		return nil, err
	}
	nodes, err := l.addNodes(ctx, batch, "full", reserveNodes)
	if err != nil {
		return nil, err
	}
	pod := template(batch)
	requestCPU(&pod.Spec, reservePodMilliCPU)
	budget := &policyv1.PodDisruptionBudget{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: batch},
		Spec:       policyv1.PodDisruptionBudgetSpec{MaxUnavailable: new(intstr.FromInt32(1)), Selector: &metav1.LabelSelector{MatchLabels: pod.Labels}},
	}
	if err := errors.Join(l.Client.Create(ctx, budget), l.addDeployment(ctx, batch, reserveNodes*reservePodsEach, pod)); err != nil {
		return nil, err
	}
	if err := l.awaitPods(ctx, batch, reserveNodes*reservePodsEach, drain.Ready); err != nil {
		return nil, err
	}
	return nodes[0], karpenter.start(ctx, l, fmt.Sprintf(growingPool, batch))
}

// drainTimes count from the delete. Each is zero until it has happened.
type drainTimes struct {
	added, evicted, gone time.Duration
	unschedulable        map[types.UID]bool
}

// drainIntoNewNodes deletes the node, and plays the kubelet of each that Karpenter adds.
func (l *benchCluster) drainIntoNewNodes(ctx context.Context, node *corev1.Node) (d drainTimes, err error) {
	ready, err := json.Marshal(map[string]corev1.NodeStatus{"status": {Conditions: localcluster.NewNode("").Status.Conditions}})
	if err != nil {
		return d, err
	}
	start, inBatch := time.Now(), client.MatchingLabels{batchLabel: node.Labels[batchLabel]}
	mark := func(at *time.Duration, happened bool) {
		if happened && *at == 0 {
			*at = time.Since(start)
		}
	}
	d.unschedulable = map[types.UID]bool{}
	var failed error
	source := await.Merge(await.Objects[client.Object](l.Client, &corev1.NodeList{}, inBatch), await.Objects[client.Object](l.Client, &corev1.PodList{}, inBatch))
	w, err := await.Start(ctx, source, func(e await.Event[client.Object]) {
		switch object := e.Object.(type) {
		case *corev1.Pod:
			if mark(&d.evicted, object.DeletionTimestamp != nil); drain.Unschedulable(object) {
				d.unschedulable[object.UID] = true
			}
		case *corev1.Node:
			mark(&d.gone, object.UID == node.UID && e.Type == await.Gone)
			launched := object.Labels["karpenter.sh/nodepool"] != ""
			if mark(&d.added, launched && v1alpha1.NodeReady(object)); launched && !v1alpha1.NodeReady(object) {
				failed = errors.Join(failed, l.Client.Status().Patch(ctx, object.DeepCopy(), client.RawPatch(types.MergePatchType, ready)))
			}
		}
	})
	if err != nil {
		return d, err
	}
	defer w.Stop()
	start = time.Now()
	if err := l.Client.Delete(ctx, node); apierrors.ReasonForError(err) != v1alpha1.ReasonTerminationStarted {
		return d, errors.Join(errors.New("the delete was not converted"), err)
	}
	_, err = w.Until(ctx, func(await.State[client.Object]) (bool, error) { return d.gone > 0, failed })
	return d, err
}
