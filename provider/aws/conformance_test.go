package aws_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sundown-dev/sundown/provider"
	"github.com/sundown-dev/sundown/provider/aws"
	"github.com/sundown-dev/sundown/provider/aws/awstest"
	"github.com/sundown-dev/sundown/provider/providertest"
)

func TestConformanceWithoutAGroup(t *testing.T) { conform(t) }

func TestConformanceInAGroup(t *testing.T) { conform(t, awstest.InGroup("workers")) }

func conform(t *testing.T, edits ...func(*awstest.Instance)) {
	providertest.Run(t, func(t *testing.T) providertest.Subject {
		cloud := awstest.Start(t)
		cloud.SetGroup("workers", awstest.Group{Desired: 9, Hook: true})
		instance := cloud.Launch(edits...)
		replica := func() provider.Provider {
			p, err := aws.New(t.Context(), aws.Options{ClusterName: awstest.ClusterName})
			require.NoError(t, err)
			return p
		}
		return providertest.Subject{
			Provider: replica(), Replica: replica(),
			Machine:      provider.Machine{Node: instance.DNSName, ProviderID: instance.ProviderID()},
			Terminations: func() int { return cloud.Instance(instance.ID).Terminations },
			Finish:       func() { cloud.Finish(instance.ID) },
			Protect:      func() { cloud.Edit(instance.ID, func(i *awstest.Instance) { i.Protected = true }) },
		}
	})
}

func TestNewSaysWhatIsMissing(t *testing.T) {
	awstest.Start(t)
	_, err := aws.New(t.Context(), aws.Options{})
	require.ErrorContains(t, err, "kubernetes.io/cluster/NAME")

	t.Setenv("AWS_REGION", "")
	_, err = aws.New(t.Context(), aws.Options{ClusterName: awstest.ClusterName})
	require.ErrorContains(t, err, "set AWS_REGION")
}
