package aws

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/provider"
)

// A target is an instance that has been found to be a node's own.
type target struct {
	id    string
	state provider.State
	group string // empty if it has none, or is no longer running
}

// locate finds the machine's instance. It returns a Refusal if there is none that is this node's.
func (p *Provider) locate(ctx context.Context, machine provider.Machine) (target, error) {
	id, err := instanceID(machine.ProviderID)
	if kind := machine.Labels["eks.amazonaws.com/compute-type"]; err != nil && (kind == "fargate" || kind == "hybrid") {
		return target{}, refuse("the node's compute type is %s, so it has no instance; leave it out of the policy, or use another provider", kind)
	}
	if err != nil {
		return target{}, err
	}
	instance, err := p.ec2.find(ctx, id)
	switch {
	case err != nil:
		return target{}, err
	case instance == nil && !machine.Seen:
		return target{}, refuse("EC2 does not list instance %s in region %s of the controller's account; check AWS_REGION and the role; "+
			"if it was terminated over an hour ago, EC2 has forgotten it, so remove the Node: kubectl annotate node %s %s=true, and delete it again",
			id, p.region, machine.Node, v1alpha1.AnnotationUnmanaged)
	case instance == nil && p.absences.note(id) < propagationDelay:
		return target{}, fmt.Errorf("EC2 no longer lists instance %s, which counts as gone once that has lasted %s", id, propagationDelay)
	case instance == nil:
		return target{id: id, state: provider.Gone}, nil
	}
	p.absences.forget(id)
	if err := checkOwner(instance, machine, p.clusterTag); err != nil {
		return target{}, err
	}
	if state := stateOf(instance.State); state != provider.Running {
		return target{id: id, state: state}, nil
	}

	member, err := p.groups.members.do(ctx, id)
	switch {
	case err != nil:
		return target{}, err
	case member.leaving:
		return target{id: id, state: provider.Terminating}, nil
	case member.retained:
		return target{}, &provider.Refusal{Retained: true, Message: fmt.Sprintf(
			"instance %s is Terminating:Retained, so group %s keeps it until someone terminates it again; when you no longer need it: "+
				"aws autoscaling terminate-instance-in-auto-scaling-group --instance-id %[1]s --no-should-decrement-desired-capacity", id, member.group)}
	case member.warm:
		return target{}, refuse("instance %s is in the warm pool of group %s, which does not give up a chosen instance; keep warm instances from joining the cluster", id, member.group)
	}
	return target{id: id, state: provider.Running, group: member.group}, nil
}

var providerIDPattern = regexp.MustCompile(`^aws:///(?:[a-z0-9-]*/)?(i-(?:[0-9a-f]{8}|[0-9a-f]{17}))$`)

func instanceID(providerID string) (string, error) {
	match := providerIDPattern.FindStringSubmatch(providerID)
	switch {
	case match != nil:
		return match[1], nil
	case providerID == "":
		return "", refuse("the node has no providerID; have the AWS cloud controller manager set it, or use another provider")
	case strings.HasPrefix(providerID, "aws://") && strings.Contains(providerID, "/fargate-"):
		return "", refuse("the node is a Fargate task and has no instance; leave it out of the policy, or use provider None")
	}
	return "", refuse("providerID %.100q is not of the form aws:///ZONE/i-HEX; use another provider for this node", providerID)
}

// checkOwner goes by the Node's name alone: a kubelet writes its addresses and labels, but its credentials fix its name.
func checkOwner(instance *ec2types.Instance, machine provider.Machine, clusterTag string) error {
	id, dnsName := sdk.ToString(instance.InstanceId), sdk.ToString(instance.PrivateDnsName)
	host, _, _ := strings.Cut(dnsName, ".")
	named := machine.Node != "" && slices.Contains([]string{dnsName, host, id}, machine.Node)
	tagged := slices.ContainsFunc(instance.Tags, func(tag ec2types.Tag) bool { return sdk.ToString(tag.Key) == clusterTag })
	// An instance loses its name and its tags while it terminates.
	state := stateOf(instance.State)
	fading := state == provider.Gone || state == provider.Terminating && machine.Seen

	switch {
	case fading && (named || dnsName == ""):
		return nil
	case !tagged:
		return refuse("instance %s lacks the tag %s; add it if the instance is this cluster's, or correct --aws-cluster-name", id, clusterTag)
	case !named:
		return refuse("instance %s (%s) does not belong to node %s, which is named after neither its private DNS name nor its id; check the node's providerID, or use another provider", id, dnsName, machine.Node)
	}
	return nil
}

// stateOf counts a stopped instance as running: its volumes are billed, and it can start again.
func stateOf(state *ec2types.InstanceState) provider.State {
	switch {
	case state != nil && state.Name == ec2types.InstanceStateNameTerminated:
		return provider.Gone
	case state != nil && state.Name == ec2types.InstanceStateNameShuttingDown:
		return provider.Terminating
	}
	return provider.Running
}

const (
	// propagationDelay is how long EC2's replicas are allowed to disagree on whether an instance exists.
	propagationDelay   = time.Minute
	forgetAbsenceAfter = 10 * time.Minute
)

// absences times how long instances have been missing. A restart only makes the wait longer.
type absences struct {
	mu   sync.Mutex
	byID map[string]absence
}

type absence struct{ first, last time.Time }

// note records that the instance is missing, and returns for how long it has been.
func (a *absences) note(id string) time.Duration {
	a.mu.Lock()
	defer a.mu.Unlock()
	now := time.Now()
	if a.byID == nil {
		a.byID = map[string]absence{}
	}
	maps.DeleteFunc(a.byID, func(_ string, old absence) bool { return now.Sub(old.last) > forgetAbsenceAfter })
	first := now
	if known, ok := a.byID[id]; ok {
		first = known.first
	}
	a.byID[id] = absence{first, now}
	return now.Sub(first)
}

func (a *absences) forget(id string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	delete(a.byID, id)
}
