package clusterapi

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/sundown-dev/sundown/provider"
)

// target is a node's own Machine, and what it belongs to. Only a running one has more than its state and its Machine.
type target struct {
	state   provider.State
	cluster *object
	// machine is nil once it has gone, and set and deployment if it has none.
	machine, set, deployment *object
}

// scaled is the object whose replicas a shrink lowers, or nil.
func (t target) scaled() *object {
	if t.deployment != nil {
		return t.deployment
	}
	return t.set
}

// locate reads the node's Machine. It returns a Refusal if there is none that is this node's.
func (p *Provider) locate(ctx context.Context, node provider.Machine) (t target, err error) {
	name, err := p.machineName(node)
	if err != nil {
		return t, err
	}
	// The Cluster comes second: clusterctl move pauses it before it takes any Machine away.
	if t.machine, err = p.client.get(ctx, machineKind, name); err != nil {
		return t, err
	}
	if t.cluster, err = p.client.get(ctx, clusterKind, p.client.cluster); err != nil {
		return t, err
	}
	switch {
	case t.cluster == nil:
		return t, fmt.Errorf("the management cluster has no Cluster %s/%s; if it was moved, correct --cluster-api-kubeconfig", p.client.namespace, p.client.cluster)
	case t.machine == nil:
		t.state = provider.Gone
		return t, p.confirmGone(ctx, node, t.cluster, name)
	}
	if err := p.checkOwner(t.machine, node); err != nil {
		return t, err
	}
	switch {
	case t.machine.infrastructureGone():
		t.state = provider.Gone
	case t.machine.deleting():
		t.state = provider.Terminating
	default:
		t.state = provider.Running
		if t.set, err = p.controllerOf(ctx, t.machine, setKind); t.set != nil {
			t.deployment, err = p.controllerOf(ctx, t.set, deploymentKind)
		}
	}
	return t, err
}

// machineName is only a hint, since a kubelet can write its Node's annotations.
func (p *Provider) machineName(node provider.Machine) (string, error) {
	name := node.Annotations[annotationMachine]
	for key, ours := range map[string]string{annotationClusterName: p.client.cluster, annotationClusterNamespace: p.client.namespace} {
		if theirs, set := node.Annotations[key]; set && theirs != ours {
			return "", refuse("the node belongs to Cluster %.63q in namespace %.63q, and the controller serves %s/%s; check --cluster-api-cluster-name and --cluster-api-namespace",
				node.Annotations[annotationClusterName], node.Annotations[annotationClusterNamespace], p.client.namespace, p.client.cluster)
		}
	}
	if len(validation.IsDNS1123Subdomain(name)) > 0 {
		return "", refuse("the node's annotation %s names no Machine; wait for Cluster API to set it, or use another provider for this node", annotationMachine)
	}
	return name, nil
}

func (p *Provider) checkOwner(machine *object, node provider.Machine) error {
	switch {
	case machine.Spec.ClusterName != p.client.cluster:
		return refuse("%s belongs to Cluster %s, not to %s; check the node's annotation %s", machine, machine.Spec.ClusterName, p.client.cluster, annotationMachine)
	case machine.Status.NodeRef.Name != node.Node:
		return refuse("%s has the node %q, not this one; check the node's annotation %s", machine, machine.Status.NodeRef.Name, annotationMachine)
	case machine.Spec.ProviderID != node.ProviderID:
		return refuse("%s has the providerID %q, and the node %.100q; check whether another machine has taken the node's name", machine, machine.Spec.ProviderID, node.ProviderID)
	}
	return nil
}

// confirmGone does not ask whether the Machine was ever seen: Cluster API deletes a Node only moments before its Machine.
func (p *Provider) confirmGone(ctx context.Context, node provider.Machine, cluster *object, name string) error {
	if cluster.paused() {
		return fmt.Errorf("there is no Machine %s, but %s is paused, as it is while it is moved; unpause it, or correct --cluster-api-kubeconfig", name, cluster)
	}
	others, err := p.machines.ofNode(ctx, node.Node)
	for _, other := range others {
		if other.Name != name && !other.deleting() {
			return refuse("the node's annotation %s names %s, which does not exist, but %s has this node; correct the annotation", annotationMachine, name, other)
		}
	}
	return err
}

// controllerOf returns nil if the object's controller is not of that kind.
func (p *Provider) controllerOf(ctx context.Context, o *object, k kind) (*object, error) {
	reference := metav1.GetControllerOfNoCopy(o)
	if reference == nil || reference.Kind != string(k) {
		return nil, nil
	}
	owner, err := p.client.get(ctx, k, reference.Name)
	if err == nil && (owner == nil || owner.UID != reference.UID) {
		return nil, fmt.Errorf("%s belongs to %s %s, which has gone; wait for Cluster API to delete it", o, k, reference.Name)
	}
	return owner, err
}

func refuse(format string, args ...any) error {
	return &provider.Refusal{Message: fmt.Sprintf(format, args...)}
}
