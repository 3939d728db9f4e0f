package aws

import (
	"context"
	"strings"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"golang.org/x/time/rate"
)

// groupAPI holds the calls to Auto Scaling. Its rates are our own choice.
type groupAPI struct {
	client        *autoscaling.Client
	members       *batcher[membership]
	sizes         *batcher[*groupSize]
	terminatePace *rate.Limiter
}

// The zero membership is that of an instance in no group.
type membership struct {
	group string
	// leaving covers the wait for lifecycle hooks, during which EC2 still says "running".
	leaving bool
	// warm is set for an instance in the group's warm pool, and retained for one that a lifecycle policy has kept from terminating.
	warm, retained bool
}

type groupSize struct{ desired, minimum int32 }

func newGroupAPI(client *autoscaling.Client) *groupAPI {
	api := &groupAPI{client: client, terminatePace: rate.NewLimiter(5, 20)}
	api.members = &batcher[membership]{
		action: "DescribeAutoScalingInstances", call: api.describeMembers, maxKeys: 50, callPace: rate.NewLimiter(10, 40),
	}
	api.sizes = &batcher[*groupSize]{
		action: "DescribeAutoScalingGroups", call: api.describeSizes, maxKeys: 50, callPace: rate.NewLimiter(10, 40),
	}
	return api
}

func (a *groupAPI) describeMembers(ctx context.Context, ids []string) (map[string]membership, error) {
	found := map[string]membership{}
	input := &autoscaling.DescribeAutoScalingInstancesInput{InstanceIds: ids}
	for pages := autoscaling.NewDescribeAutoScalingInstancesPaginator(a.client, input); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, err
		}
		for _, member := range page.AutoScalingInstances {
			lifecycle, warm := strings.CutPrefix(sdk.ToString(member.LifecycleState), "Warmed:")
			stage, step, _ := strings.Cut(lifecycle, ":")
			if state, retained := types.LifecycleState(stage), step == "Retained"; state != types.LifecycleStateDetached {
				found[sdk.ToString(member.InstanceId)] = membership{
					group: sdk.ToString(member.AutoScalingGroupName), warm: warm, retained: retained,
					leaving: !retained && (state == types.LifecycleStateTerminating || state == types.LifecycleStateTerminated),
				}
			}
		}
	}
	return found, nil
}

func (a *groupAPI) describeSizes(ctx context.Context, names []string) (map[string]*groupSize, error) {
	found := map[string]*groupSize{}
	input := &autoscaling.DescribeAutoScalingGroupsInput{AutoScalingGroupNames: names}
	for pages := autoscaling.NewDescribeAutoScalingGroupsPaginator(a.client, input); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, err
		}
		for _, group := range page.AutoScalingGroups {
			found[sdk.ToString(group.AutoScalingGroupName)] = &groupSize{sdk.ToInt32(group.DesiredCapacity), sdk.ToInt32(group.MinSize)}
		}
	}
	return found, nil
}

func (a *groupAPI) terminate(ctx context.Context, id string, shrink bool) error {
	_, err := a.client.TerminateInstanceInAutoScalingGroup(ctx, &autoscaling.TerminateInstanceInAutoScalingGroupInput{
		InstanceId: &id, ShouldDecrementDesiredCapacity: &shrink,
	})
	return withoutRequestID("TerminateInstanceInAutoScalingGroup", err)
}
