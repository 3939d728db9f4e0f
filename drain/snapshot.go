package drain

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sundown-dev/sundown/api/v1alpha1"
)

// NodeNameField selects pods and VolumeAttachments by their node. A cache needs indexes of this name.
const NodeNameField = "spec.nodeName"

// Settings configure a drain.
type Settings struct {
	v1alpha1.DrainSpec
	// Namespace is where Sundown is installed.
	Namespace string
}

// Snapshot is a node and everything that affects its drain. It may share memory with a cache, so
// it is only ever read.
type Snapshot struct {
	Settings Settings
	Node     *corev1.Node
	Pods     []corev1.Pod
	// Budgets are all those in the namespaces of the pods that have to leave.
	Budgets     []policyv1.PodDisruptionBudget
	Attachments []storagev1.VolumeAttachment
	// Claims are those that the pods use.
	Claims map[types.NamespacedName]*corev1.PersistentVolumeClaim
	// Deployments are by the UID of their pod, and read only where surge is on.
	Deployments map[types.UID]*appsv1.Deployment
	// Unscheduled pods are read only while the node is sealed.
	Unscheduled []corev1.Pod
	// OtherNodes and Replicas, which are Sundown's pods anywhere, are read only if Sundown runs on the node.
	OtherNodes []corev1.Node
	Replicas   []corev1.Pod

	// owners are like Deployments, but are also read for every draining node: a surge outlasts the setting.
	owners map[types.UID]*appsv1.Deployment
	// replacements holds the pod that a budget or a Deployment is waiting for, by the UID of that object.
	replacements map[types.UID]*corev1.Pod
	// uncreated names the StatefulSet that has fewer pods than a budget expects, by the UID of that budget.
	uncreated map[types.UID]string
}

// Take reads a snapshot of the node.
func Take(ctx context.Context, reader client.Reader, node *corev1.Node, settings Settings) (*Snapshot, error) {
	pods, err := PodsOn(ctx, reader, node.Name)
	if err != nil {
		return nil, err
	}
	s := &Snapshot{Settings: settings, Node: node, Pods: pods}
	for _, read := range []func(context.Context, client.Reader) error{
		s.readBudgets, s.readAttachments, s.readClaims, s.readDeployments, s.readReplacements, s.readUnscheduled, s.readSuccessors,
	} {
		if err := read(ctx, reader); err != nil {
			return nil, fmt.Errorf("take a snapshot of node %s: %w", node.Name, err)
		}
	}
	return s, nil
}

// PodsOn lists the pods that are bound to the node; for "", those that are bound to none.
func PodsOn(ctx context.Context, reader client.Reader, node string) ([]corev1.Pod, error) {
	var pods corev1.PodList
	if err := reader.List(ctx, &pods, client.MatchingFields{NodeNameField: node}); err != nil {
		return nil, fmt.Errorf("list the pods on node %s: %w", node, err)
	}
	return pods.Items, nil
}

// leaving returns the pods that are neither finished nor staying.
func (s *Snapshot) leaving() []*corev1.Pod {
	var pods []*corev1.Pod
	for i := range s.Pods {
		if pod := &s.Pods[i]; Moves(pod) {
			pods = append(pods, pod)
		}
	}
	return pods
}

func (s *Snapshot) readBudgets(ctx context.Context, reader client.Reader) error {
	namespaces := sets.New[string]()
	for i := range s.Pods {
		if pod := &s.Pods[i]; !Finished(pod) && (!Stays(pod) || s.asksToStop(pod)) {
			namespaces.Insert(pod.Namespace)
		}
	}
	for namespace := range namespaces {
		var budgets policyv1.PodDisruptionBudgetList
		if err := reader.List(ctx, &budgets, client.InNamespace(namespace)); err != nil {
			return err
		}
		s.Budgets = append(s.Budgets, budgets.Items...)
	}
	return nil
}

func (s *Snapshot) readAttachments(ctx context.Context, reader client.Reader) error {
	var list storagev1.VolumeAttachmentList
	err := reader.List(ctx, &list, client.MatchingFields{NodeNameField: s.Node.Name})
	if apierrors.IsBadRequest(err) { // only a cache can select these by node
		err = reader.List(ctx, &list)
	}
	s.Attachments = slices.DeleteFunc(list.Items, func(a storagev1.VolumeAttachment) bool { return a.Spec.NodeName != s.Node.Name })
	return err
}

func (s *Snapshot) readClaims(ctx context.Context, reader client.Reader) error {
	s.Claims = map[types.NamespacedName]*corev1.PersistentVolumeClaim{}
	for i := range s.Pods {
		for _, name := range ClaimsOf(&s.Pods[i]) {
			claim := &corev1.PersistentVolumeClaim{}
			if err := reader.Get(ctx, name, claim); err == nil {
				s.Claims[name] = claim
			} else if !apierrors.IsNotFound(err) {
				return err
			}
		}
	}
	return nil
}

func (s *Snapshot) readDeployments(ctx context.Context, reader client.Reader) error {
	if !s.Settings.Surge && !s.draining() {
		return nil
	}
	s.owners = map[types.UID]*appsv1.Deployment{}
	if s.Settings.Surge {
		s.Deployments = s.owners
	}
	for _, pod := range s.leaving() {
		set, deployment := &appsv1.ReplicaSet{}, &appsv1.Deployment{}
		found, err := readController(ctx, reader, pod, "ReplicaSet", set)
		if found {
			found, err = readController(ctx, reader, set, "Deployment", deployment)
		}
		if apierrors.IsForbidden(err) && !s.Settings.Surge {
			continue // with surge off, the plugin's user needs no access to workloads
		}
		if err != nil {
			return err
		}
		if found {
			s.owners[pod.UID] = deployment
		}
	}
	return nil
}

// deploymentOf returns the pod's Deployment, if it has one that was read.
func (s *Snapshot) deploymentOf(pod *corev1.Pod) *appsv1.Deployment {
	return cmp.Or(s.Deployments[pod.UID], s.owners[pod.UID])
}

func (s *Snapshot) draining() bool { return v1alpha1.PhaseOf(s.Node) == v1alpha1.PhaseDraining }

func readController(ctx context.Context, reader client.Reader, owned client.Object, kind string, owner client.Object) (found bool, err error) {
	reference := controlledBy(owned, kind)
	if reference == nil {
		return false, nil
	}
	err = reader.Get(ctx, client.ObjectKey{Namespace: owned.GetNamespace(), Name: reference.Name}, owner)
	return err == nil && owner.GetUID() == reference.UID, client.IgnoreNotFound(err)
}

func (s *Snapshot) readUnscheduled(ctx context.Context, reader client.Reader) (err error) {
	if v1alpha1.Sealed(s.Node) && len(s.leaving()) > 0 {
		s.Unscheduled, err = PodsOn(ctx, reader, "")
	}
	return err
}

func (s *Snapshot) readSuccessors(ctx context.Context, reader client.Reader) error {
	own := func(pod *corev1.Pod) bool { return Own(pod, s.Settings.Namespace) }
	if !slices.ContainsFunc(s.leaving(), own) {
		return nil
	}
	var nodes corev1.NodeList
	if err := reader.List(ctx, &nodes); err != nil {
		return err
	}
	var pods corev1.PodList
	err := reader.List(ctx, &pods, client.InNamespace(s.Settings.Namespace))
	s.OtherNodes = slices.DeleteFunc(nodes.Items, func(n corev1.Node) bool { return n.Name == s.Node.Name })
	s.Replicas = slices.DeleteFunc(pods.Items, func(p corev1.Pod) bool { return !own(&p) })
	return err
}
