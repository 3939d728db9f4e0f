package stories_test

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"strconv"
	"testing"

	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	astypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/e2e"
	"github.com/sundown-dev/sundown/hack/programs"
	"github.com/sundown-dev/sundown/provider/aws/awstest"
)

func onAWS(after v1alpha1.AfterDelete) e2e.PolicyOption {
	return func(spec *v1alpha1.TerminationPolicySpec) {
		spec.Provider, spec.AfterDelete = v1alpha1.ProviderAWS, after
	}
}

// fakeNode launches an instance, and adds a node that is named after it.
func fakeNode(c *e2e.ExclusiveCluster, cloud *awstest.Cloud, edits ...func(*awstest.Instance)) (node, id string) {
	instance := cloud.Launch(edits...)
	node = c.Node(func(n *corev1.Node) { n.Spec.ProviderID = instance.ProviderID() })
	cloud.Edit(instance.ID, func(i *awstest.Instance) { i.DNSName = node + ".ec2.internal" })
	return node, instance.ID
}

func awaitTerminations(c *e2e.ExclusiveCluster, cloud *awstest.Cloud, id string, want int) {
	c.Poll(fmt.Sprintf("instance %s was terminated %d times", id, want), func() error {
		if got := cloud.Instance(id).Terminations; got != want {
			return fmt.Errorf("%d times", got)
		}
		return nil
	})
}

// moto is an imitation of AWS that is not our own.
type moto struct {
	t      *testing.T
	ec2    *ec2.Client
	groups *autoscaling.Client
	image  *string
}

func findMoto(t *testing.T) string {
	if testing.Short() {
		t.Skip("needs moto, which -short leaves out")
	}
	paths, err := programs.Find(t.Context(), os.Stderr, programs.Moto)
	if err != nil && os.Getenv("SUNDOWN_REQUIRE_MOTO") == "" {
		t.Skipf("left out for want of moto: %v", err)
	}
	require.NoError(t, err)
	return paths[programs.Moto]
}

func startMoto(t *testing.T, c *e2e.ExclusiveCluster, program string) moto {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, listener.Close())
	awstest.Setenv(t, "http://"+listener.Addr().String())
	server := exec.CommandContext(t.Context(), program, "-H", "127.0.0.1", "-p", strconv.Itoa(listener.Addr().(*net.TCPAddr).Port))
	require.NoError(t, server.Start())
	t.Cleanup(func() { assert.ErrorContains(t, server.Wait(), "killed", "moto ended by itself") })

	cfg, err := config.LoadDefaultConfig(t.Context(), config.WithRetryMaxAttempts(1))
	require.NoError(t, err)
	m := moto{t: t, ec2: ec2.NewFromConfig(cfg), groups: autoscaling.NewFromConfig(cfg)}
	c.Poll("moto answers", func() error {
		images, err := m.ec2.DescribeImages(t.Context(), &ec2.DescribeImagesInput{Owners: []string{"amazon"}})
		if err == nil {
			require.NotEmpty(t, images.Images)
			m.image = images.Images[0].ImageId
		}
		return err
	})
	return m
}

func (m moto) launch() string {
	out, err := m.ec2.RunInstances(m.t.Context(), &ec2.RunInstancesInput{
		ImageId: m.image, MinCount: new(int32(1)), MaxCount: new(int32(1)),
		TagSpecifications: []ec2types.TagSpecification{{
			ResourceType: ec2types.ResourceTypeInstance, Tags: []ec2types.Tag{{Key: new(awstest.ClusterTag), Value: new("owned")}},
		}},
	})
	require.NoError(m.t, err)
	return *out.Instances[0].InstanceId
}

// launchGroup makes a group of two, and returns one of them.
func (m moto) launchGroup(name string) string {
	_, err := m.groups.CreateLaunchConfiguration(m.t.Context(), &autoscaling.CreateLaunchConfigurationInput{
		LaunchConfigurationName: &name, ImageId: m.image, InstanceType: new("m5.large"),
	})
	require.NoError(m.t, err)
	_, err = m.groups.CreateAutoScalingGroup(m.t.Context(), &autoscaling.CreateAutoScalingGroupInput{
		AutoScalingGroupName: &name, LaunchConfigurationName: &name, AvailabilityZones: []string{awstest.Region + "a"},
		MinSize: new(int32(0)), DesiredCapacity: new(int32(2)), MaxSize: new(int32(3)),
		Tags: []astypes.Tag{{Key: new(awstest.ClusterTag), Value: new("owned"), PropagateAtLaunch: new(true)}},
	})
	require.NoError(m.t, err)
	return *m.group(name).Instances[0].InstanceId
}

func (m moto) group(name string) astypes.AutoScalingGroup {
	out, err := m.groups.DescribeAutoScalingGroups(m.t.Context(), &autoscaling.DescribeAutoScalingGroupsInput{AutoScalingGroupNames: []string{name}})
	require.NoError(m.t, err)
	return out.AutoScalingGroups[0]
}

func (m moto) state(id string) ec2types.InstanceStateName {
	out, err := m.ec2.DescribeInstances(m.t.Context(), &ec2.DescribeInstancesInput{InstanceIds: []string{id}})
	require.NoError(m.t, err)
	return out.Reservations[0].Instances[0].State.Name
}
