package clusterapi

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"golang.org/x/sync/semaphore"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/sundown-dev/sundown/provider"
)

// Options name the Cluster object whose nodes Sundown manages.
type Options struct {
	ClusterName, Namespace string
	// Config reaches the management cluster.
	Config *rest.Config
}

// Provider implements [provider.Provider] for one Cluster.
type Provider struct {
	client    *client
	machines  *machines
	shrinking *semaphore.Weighted
}

// New starts the watch of Machines, which lasts until ctx ends. It does not need the management cluster to be in reach.
func New(ctx context.Context, options Options) (*Provider, error) {
	if problems := validation.IsValidLabelValue(options.ClusterName); options.ClusterName == "" || len(problems) > 0 {
		return nil, fmt.Errorf("%q is not the name of a Cluster; give that alone, with no namespace, in --cluster-api-cluster-name", options.ClusterName)
	}
	if problems := validation.IsDNS1123Label(options.Namespace); len(problems) > 0 {
		return nil, fmt.Errorf("%q is not a namespace; give that of the Cluster object in --cluster-api-namespace", options.Namespace)
	}
	objects, objectsErr := dynamic.NewForConfig(options.Config)
	groups, groupsErr := discovery.NewDiscoveryClientForConfig(options.Config)
	if err := errors.Join(objectsErr, groupsErr); err != nil {
		return nil, fmt.Errorf("create a client of the management cluster: %w", err)
	}
	c := &client{cluster: options.ClusterName, namespace: options.Namespace, dynamic: objects, discovery: groups.RESTClient()}
	watched, err := watchMachines(ctx, c)
	return &Provider{client: c, machines: watched, shrinking: semaphore.NewWeighted(1)}, err
}

// Check refuses a Machine that is not this node's, or that cannot be removed safely.
func (p *Provider) Check(ctx context.Context, node provider.Machine) (provider.State, error) {
	t, err := p.locate(ctx, node)
	switch {
	case err != nil:
		return "", err
	case t.state == provider.Terminating && t.machine.deletingAt("WaitingForPreDrainHook", "DrainingNode") && t.machine.Annotations[annotationSkipDrain] != ourMark:
		return "", fmt.Errorf("%s is being deleted, and Cluster API drains the node itself; wait for that", t.machine)
	case t.state != provider.Running || t.shrunk():
		return t.state, nil
	}
	// A drain need not wait for the shrinks that go first.
	err = p.checkRemovable(ctx, t, node.Replace)
	if err == nil || ((errors.Is(err, errOtherShrink) || errors.Is(err, errNotCaughtUp)) && p.shrinkUnderWay()) {
		err = p.checkPermitted(ctx, t, node.Replace)
	}
	if err != nil {
		return "", err
	}
	return provider.Running, nil
}

// Status makes no request for as long as the watch shows the Machine on its way out.
func (p *Provider) Status(ctx context.Context, node provider.Machine) (provider.State, error) {
	watched, _ := p.machines.ofNode(ctx, node.Node) // without the watch, a live read finds the state or the cause
	for _, machine := range watched {
		if machine.deleting() && !machine.infrastructureGone() && p.checkOwner(machine, node) == nil {
			return provider.Terminating, nil
		}
	}
	switch t, err := p.locate(ctx, node); {
	case provider.IsRefusal(err):
		return provider.Running, nil
	case err != nil:
		return "", err
	case t.state == provider.Running && t.shrunk() && !t.followed():
		return provider.Terminating, nil
	default:
		return t.state, nil
	}
}

// Terminate sends nothing for a Machine that is already being deleted.
func (p *Provider) Terminate(ctx context.Context, node provider.Machine) (provider.State, error) {
	if !node.Replace {
		return p.shrink(ctx, node)
	}
	t, err := p.locate(ctx, node)
	if err != nil || t.state != provider.Running {
		return t.state, err
	}
	return p.remove(ctx, t, true)
}

// remove deletes the Machine, and tells Cluster API that its node is drained already.
func (p *Provider) remove(ctx context.Context, t target, replace bool) (provider.State, error) {
	err := p.checkRemovable(ctx, t, replace)
	if err == nil {
		_, err = p.mark(ctx, t.machine, annotationSkipDrain, annotationSkipVolumes)
	}
	if err == nil {
		err = p.client.delete(ctx, t.machine, nil)
	}
	if err != nil {
		return "", p.unmarkIfRefused(ctx, t.machine, err)
	}
	return provider.Terminating, nil
}

// mark sets those of the annotations that the Machine lacks, and reports whether there were any.
func (p *Provider) mark(ctx context.Context, machine *object, keys ...string) (bool, error) {
	missing := map[string]*string{}
	for _, key := range keys {
		if !metav1.HasAnnotation(machine.ObjectMeta, key) {
			missing[key] = new(ourMark)
		}
	}
	if len(missing) == 0 {
		return false, nil
	}
	return true, p.client.patch(ctx, machine, missing, nil)
}

// unmarkIfRefused makes a Refusal of a write that was turned down. The removal may then be cancelled, so our marks have to go first:
// they would let a later rollout take the Machine undrained.
func (p *Provider) unmarkIfRefused(ctx context.Context, machine *object, err error) error {
	if !provider.IsRefusal(err) && !apierrors.IsForbidden(err) && !apierrors.IsInvalid(err) {
		return err
	}
	ours := map[string]*string{}
	for key, value := range machine.Annotations {
		if value == ourMark && strings.Contains(key, group+"/") {
			ours[key] = nil
		}
	}
	if len(ours) > 0 {
		if undoErr := p.client.patch(ctx, machine, ours, nil); undoErr != nil {
			return fmt.Errorf("%s; and its annotations cannot be taken off again: %w", err.Error(), undoErr)
		}
	}
	return refuse("%s", err.Error())
}
