package aws

import (
	"context"
	"errors"
	"fmt"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/ec2"

	"github.com/sundown-dev/sundown/provider"
)

// Options configure the provider. The region and the credentials come from the SDK's usual sources.
type Options struct {
	// ClusterName is the NAME in the tag kubernetes.io/cluster/NAME.
	ClusterName string
}

// Provider implements [provider.Provider] for one account and region.
type Provider struct {
	clusterTag, region string

	ec2      *ec2API
	groups   *groupAPI
	absences absences
	locks    instanceLocks
}

// New reads the SDK's configuration. It makes no network call.
func New(ctx context.Context, options Options) (*Provider, error) {
	if options.ClusterName == "" {
		return nil, errors.New("the cluster's name is empty; give the NAME in the instances' tag kubernetes.io/cluster/NAME")
	}
	// The mode "auto" would ask the instance metadata service where we are.
	cfg, err := config.LoadDefaultConfig(ctx, config.WithDefaultsMode(sdk.DefaultsModeStandard))
	if err != nil {
		return nil, fmt.Errorf("reading the AWS configuration: %w", err)
	}
	if cfg.Region == "" {
		return nil, errors.New("no AWS region is configured; set AWS_REGION in the controller's environment")
	}
	return newProvider(cfg, options), nil
}

func newProvider(cfg sdk.Config, options Options) *Provider {
	// The SDK's retries would bypass our rate limits, outlive their callers, and could shrink a group twice.
	cfg.Retryer, cfg.RetryMaxAttempts = func() sdk.Retryer { return sdk.NopRetryer{} }, 0
	return &Provider{
		clusterTag: "kubernetes.io/cluster/" + options.ClusterName,
		region:     cfg.Region,
		ec2:        newEC2API(ec2.NewFromConfig(cfg)),
		groups:     newGroupAPI(autoscaling.NewFromConfig(cfg)),
	}
}

// Check refuses an instance that is not this node's, is protected, or is in a group that cannot shrink as asked.
func (p *Provider) Check(ctx context.Context, machine provider.Machine) (provider.State, error) {
	ctx, cancel := context.WithTimeout(ctx, provider.CallTimeout)
	defer cancel()
	target, err := p.locate(ctx, machine)
	if err != nil || target.state != provider.Running {
		return target.state, err
	}
	if err := p.checkRemovable(ctx, target, machine); err != nil {
		return "", err
	}
	return provider.Running, nil
}

// Status reports Running for whatever is not known to be this node's instance. It refuses one that is retained.
func (p *Provider) Status(ctx context.Context, machine provider.Machine) (provider.State, error) {
	ctx, cancel := context.WithTimeout(ctx, provider.CallTimeout)
	defer cancel()
	target, err := p.locate(ctx, machine)
	if refusal, refused := errors.AsType[*provider.Refusal](err); refused && !refusal.Retained {
		return provider.Running, nil
	}
	return target.state, err
}

// Terminate reads the instance's state first, and sends nothing for one that is already going.
func (p *Provider) Terminate(ctx context.Context, machine provider.Machine) (provider.State, error) {
	ctx, cancel := context.WithTimeout(ctx, provider.CallTimeout)
	defer cancel()
	id, err := instanceID(machine.ProviderID)
	if err != nil {
		return "", err
	}
	release, err := p.locks.acquire(ctx, id)
	if err != nil {
		return "", err
	}
	defer release()

	target, err := p.locate(ctx, machine)
	switch {
	case err != nil || target.state != provider.Running:
		return target.state, err
	case target.group != "":
		return p.terminateMember(ctx, target, machine)
	}
	return p.terminateStandalone(ctx, target, machine)
}

func (p *Provider) terminateStandalone(ctx context.Context, target target, machine provider.Machine) (provider.State, error) {
	state, err := p.ec2.terminations.do(ctx, target.id)
	if !rejectsInstance(err) {
		return state, err
	}
	// Someone else may have terminated it first. It then has no tags, so IAM denies the call.
	if now, err := p.locate(ctx, machine); err != nil || now.state != provider.Running {
		return now.state, err
	}
	switch errorCode(err) {
	case codeProtected:
		return "", protectedRefusal(target.id)
	case codeUnauthorized:
		return "", refuse("IAM does not allow instance %s to be terminated; grant ec2:TerminateInstances to the controller's role", target.id)
	}
	return "", err
}

// terminateCooldown is how long Auto Scaling is given to show a termination that it may have accepted.
const terminateCooldown = 5 * time.Second

// terminateMember guards a call that has no idempotency token: each one could shrink the group again.
func (p *Provider) terminateMember(ctx context.Context, target target, machine provider.Machine) (provider.State, error) {
	// Auto Scaling would override the instance's protection.
	if err := p.checkUnprotected(ctx, target.id); err != nil {
		return "", err
	}
	for attempt := 0; ; attempt++ {
		if err := wait(ctx, p.groups.terminatePace, 1); err != nil {
			return "", err
		}
		if now, err := p.locate(ctx, machine); err != nil || now.state != provider.Running {
			return now.state, err
		}
		switch err := p.groups.terminate(ctx, target.id, !machine.Replace); {
		case err == nil:
			p.locks.setCooldown(target.id, terminateCooldown)
			return provider.Terminating, nil
		case errorCode(err) == codeValidation || errorCode(err) == codeAccessDenied:
			return p.explainRejection(ctx, machine, err)
		case !throttled(err):
			p.locks.setCooldown(target.id, terminateCooldown)
			return "", err
		case !backOff(ctx, attempt):
			return "", err
		}
	}
}

// explainRejection looks for the cause, since "not found" and "below the minimum size" share one error code.
func (p *Provider) explainRejection(ctx context.Context, machine provider.Machine, rejection error) (provider.State, error) {
	target, err := p.locate(ctx, machine)
	switch {
	case err != nil || target.state != provider.Running:
		return target.state, err
	case target.group == "":
		return "", fmt.Errorf("instance %s has just left its group: %w", target.id, rejection)
	case errorCode(rejection) == codeAccessDenied:
		return "", refuse("IAM does not allow instance %s to be terminated; grant autoscaling:TerminateInstanceInAutoScalingGroup on group %s to the controller's role", target.id, target.group)
	}
	if err := p.checkRemovable(ctx, target, machine); err != nil {
		return "", err
	}
	return "", refuse("Auto Scaling group %s will not give up instance %s: %v", target.group, target.id, rejection)
}

func (p *Provider) checkRemovable(ctx context.Context, target target, machine provider.Machine) error {
	if target.group != "" && !machine.Replace {
		size, err := p.groups.sizes.do(ctx, target.group)
		switch {
		case err != nil:
			return err
		case size == nil:
			return fmt.Errorf("instance %s is in Auto Scaling group %s, which was not found", target.id, target.group)
		case size.desired <= size.minimum:
			return refuse("Auto Scaling group %s is at its minimum size of %d; lower that, or have the instance replaced", target.group, size.minimum)
		}
	}
	return p.checkUnprotected(ctx, target.id)
}

func (p *Provider) checkUnprotected(ctx context.Context, id string) error {
	protected, err := p.ec2.protected(ctx, id)
	if protected {
		return protectedRefusal(id)
	}
	return err
}

func protectedRefusal(id string) error {
	return refuse("instance %s has termination protection; turn it off with: aws ec2 modify-instance-attribute --instance-id %[1]s --no-disable-api-termination", id)
}
