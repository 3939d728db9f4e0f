package aws

import (
	"context"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"golang.org/x/time/rate"

	"github.com/sundown-dev/sundown/provider"
)

// ec2API holds the calls to EC2, each paced within its own documented bucket.
type ec2API struct {
	client                   *ec2.Client
	instances, instancesByID *batcher[*types.Instance]
	terminations             *batcher[provider.State]
	attributePace            *rate.Limiter
}

func newEC2API(client *ec2.Client) *ec2API {
	api := &ec2API{client: client, attributePace: within(100, 20)}
	api.instances = &batcher[*types.Instance]{
		action: "DescribeInstances", call: api.describe, maxKeys: 200, callPace: within(100, 20),
	}
	api.instancesByID = &batcher[*types.Instance]{
		action: "DescribeInstances", call: api.describeByID, maxKeys: 200, callPace: api.instances.callPace,
		causedByKey: func(err error) bool { return err != nil && !throttled(err) },
	}
	api.terminations = &batcher[provider.State]{
		action: "TerminateInstances", call: api.terminate, maxKeys: 500, maxWindow: 10 * time.Second,
		callPace: within(100, 5), keyLimiter: within(1000, 20), causedByKey: rejectsInstance,
	}
	return api
}

// find returns nil for an instance that EC2 does not list. While one zone is disrupted, only a call that names ids in other zones works.
func (a *ec2API) find(ctx context.Context, id string) (*types.Instance, error) {
	instance, err := a.instances.do(ctx, id)
	if err == nil || ctx.Err() != nil || throttled(err) || errorCode(err) == codeUnauthorized || errorCode(err) == codeAuthFailure {
		return instance, err
	}
	if instance, err = a.instancesByID.do(ctx, id); errorCode(err) == codeNotFound {
		return nil, nil
	}
	return instance, err
}

// describe uses a filter, which skips unknown ids where a list of ids would fail for all.
func (a *ec2API) describe(ctx context.Context, ids []string) (map[string]*types.Instance, error) {
	return a.list(ctx, &ec2.DescribeInstancesInput{Filters: []types.Filter{{Name: new("instance-id"), Values: ids}}})
}

func (a *ec2API) describeByID(ctx context.Context, ids []string) (map[string]*types.Instance, error) {
	return a.list(ctx, &ec2.DescribeInstancesInput{InstanceIds: ids})
}

func (a *ec2API) list(ctx context.Context, input *ec2.DescribeInstancesInput) (map[string]*types.Instance, error) {
	found := map[string]*types.Instance{}
	for pages := ec2.NewDescribeInstancesPaginator(a.client, input); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, err
		}
		for _, reservation := range page.Reservations {
			for _, instance := range reservation.Instances {
				found[sdk.ToString(instance.InstanceId)] = &instance
			}
		}
	}
	return found, nil
}

func (a *ec2API) terminate(ctx context.Context, ids []string) (map[string]provider.State, error) {
	out, err := a.client.TerminateInstances(ctx, &ec2.TerminateInstancesInput{InstanceIds: ids})
	if err != nil {
		return nil, err
	}
	states := map[string]provider.State{}
	for _, id := range ids {
		states[id] = provider.Running
	}
	for _, change := range out.TerminatingInstances {
		states[sdk.ToString(change.InstanceId)] = stateOf(change.CurrentState)
	}
	return states, nil
}

// protected cannot be batched: no other call shows the attribute.
func (a *ec2API) protected(ctx context.Context, id string) (bool, error) {
	input := &ec2.DescribeInstanceAttributeInput{InstanceId: &id, Attribute: types.InstanceAttributeNameDisableApiTermination}
	for attempt := 0; ; attempt++ {
		if err := wait(ctx, a.attributePace, 1); err != nil {
			return false, err
		}
		out, err := a.client.DescribeInstanceAttribute(ctx, input)
		if err == nil {
			return out.DisableApiTermination != nil && sdk.ToBool(out.DisableApiTermination.Value), nil
		}
		if !throttled(err) || !backOff(ctx, attempt) {
			return false, withoutRequestID("DescribeInstanceAttribute", err)
		}
	}
}
