package termination

import (
	"context"
	"errors"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/provider"
)

type fault string

const (
	healthy          fault = "healthy"
	failing          fault = "failing"
	losesReplies     fault = "loses replies"
	refusesAll       fault = "refuses every call"
	refusesTerminate fault = "refuses to terminate"
)

var errProvider = errors.New("status 503")

// fakeProvider runs the workers' machines.
type fakeProvider struct {
	world *world
	name  v1alpha1.ProviderName
}

func (p fakeProvider) Check(ctx context.Context, machine provider.Machine) (provider.State, error) {
	return p.call(ctx, checkRequest, machine)
}

func (p fakeProvider) Terminate(ctx context.Context, machine provider.Machine) (provider.State, error) {
	return p.call(ctx, terminateRequest, machine)
}

func (p fakeProvider) Status(ctx context.Context, machine provider.Machine) (provider.State, error) {
	return p.call(ctx, statusRequest, machine)
}

func (p fakeProvider) call(ctx context.Context, kind requestKind, machine provider.Machine) (provider.State, error) {
	return send(ctx, p.world, kind, machine.Node, func() (provider.State, error) {
		n, terminate := p.world.worker(machine.Node), kind == terminateRequest
		switch {
		case n.node == nil || machine.SystemUUID != n.node.Status.NodeInfo.SystemUUID:
			return provider.Gone, nil // it is about a machine that has left, or that another has replaced
		case n.fault == failing:
			return "", errProvider
		case n.machine == provider.Running && (n.fault == refusesAll || (n.fault == refusesTerminate && terminate)):
			return "", &provider.Refusal{Message: "the machine is protected"}
		case n.machine == provider.Running && terminate:
			n.checkTerminate(p.name, machine)
			n.machine = provider.Terminating
		}
		if n.fault == losesReplies {
			return "", errProvider
		}
		n.reportedGone = n.reportedGone || n.machine == provider.Gone
		return n.machine, nil
	})
}

// finishMachine reports whether the machine was on its way.
func (n *worker) finishMachine() bool {
	going := n.machine == provider.Terminating
	if going {
		n.machine = provider.Gone
	}
	return going
}
