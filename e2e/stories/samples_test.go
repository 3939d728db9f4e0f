package stories_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/e2e"
)

// sampleTriggers has the API server check the sample as it is, and returns its triggers with their waits cut short.
func sampleTriggers(t *testing.T, c *e2e.Cluster, name string) e2e.PolicyOption {
	t.Helper()
	file := filepath.Join("..", "..", "config", "samples", name+".yaml")
	c.MustKubectl("apply", "--dry-run=server", "-f", file)
	text, err := os.ReadFile(file)
	require.NoError(t, err)
	var sample v1alpha1.TerminationPolicy
	require.NoError(t, yaml.UnmarshalStrict(text, &sample))
	for i := range sample.Spec.Triggers {
		trigger := &sample.Spec.Triggers[i]
		if trigger.For, trigger.Windows = "", nil; trigger.OlderThan != "" {
			age, _ := trigger.OlderThan.Get()
			require.Equal(t, "720h0m0s", age.String())
			trigger.OlderThan = "1s"
		}
	}
	return func(spec *v1alpha1.TerminationPolicySpec) { spec.Triggers = sample.Spec.Triggers }
}

func TestEachSampleActsOnItsToolsMarksAndOnNoOthers(t *testing.T) {
	has := func(kind corev1.NodeConditionType, status corev1.ConditionStatus) e2e.NodeOption {
		return func(n *corev1.Node) {
			n.Status.Conditions = append(n.Status.Conditions, corev1.NodeCondition{Type: kind, Status: status})
		}
	}
	tainted := func(key string) e2e.NodeOption {
		return func(n *corev1.Node) {
			n.Spec.Unschedulable, n.Spec.Taints = true, append(n.Spec.Taints, corev1.Taint{Key: key, Value: "id", Effect: corev1.TaintEffectNoSchedule})
		}
	}
	const image, handler = "eks.amazonaws.com/nodegroup-image", "aws-node-termination-handler/"
	for name, sample := range map[string]struct {
		bad  map[v1alpha1.Reason]e2e.NodeOption
		good []e2e.NodeOption
	}{
		"expiry":    {bad: map[v1alpha1.Reason]e2e.NodeOption{"expired": onOldImage}},
		"new-image": {map[v1alpha1.Reason]e2e.NodeOption{"old-image": e2e.NodeLabel(image, "ami-old")}, []e2e.NodeOption{e2e.NodeLabel(image, "ami-0123456789abcdef0"), onOldImage}},
		"node-problem-detector": {map[v1alpha1.Reason]e2e.NodeOption{
			"kernel-deadlock": has("KernelDeadlock", "True"), "readonly-filesystem": has("ReadonlyFilesystem", "True"),
			"kubelet": has("KubeletUnhealthy", "True"), "container-runtime": has("ContainerRuntimeUnhealthy", "True"),
		}, []e2e.NodeOption{has("KernelDeadlock", "False")}},
		"eks-monitoring-agent": {map[v1alpha1.Reason]e2e.NodeOption{
			"accelerator": has("AcceleratedHardwareReady", "False"), "kernel": has("KernelReady", "False"), "networking": has("NetworkingReady", "False"),
			"storage": has("StorageReady", "False"), "container-runtime": has("ContainerRuntimeReady", "False"),
		}, []e2e.NodeOption{has("KernelReady", "True")}},
		"spot": {map[v1alpha1.Reason]e2e.NodeOption{
			"spot-interruption": tainted(handler + "spot-itn"), "scheduled-event": tainted(handler + "scheduled-maintenance"),
		}, []e2e.NodeOption{tainted(handler + "rebalance-recommendation"), onOldImage}},
	} {
		t.Run(name, func(t *testing.T) {
			c := e2e.New(t, e2e.Terminating, toleratesUnhealthy("100%"), waitsForReplacement(false))
			c.EditPolicy(sampleTriggers(t, c, name))
			var good []string
			for _, mark := range sample.good {
				good = append(good, c.Node(mark))
			}
			for reason, mark := range sample.bad {
				awaitReason(c, c.Node(mark), v1alpha1.PhaseDrained, reason)
			}
			for _, node := range good {
				requireNeverLeft(t, c, node)
			}
		})
	}
}

func TestTheSampleForADeadNodeReplacesOneWithItsPods(t *testing.T) {
	c := e2e.New(t, e2e.Terminating, stuckSoon, toleratesUnhealthy("2"))
	c.EditPolicy(sampleTriggers(t, c, "dead-node"))
	silent, unready := c.Node(), c.Node()
	c.Pod(unready)

	reportCondition(t, c, silent, "Ready", corev1.ConditionUnknown)
	reportCondition(t, c, unready, "Ready", corev1.ConditionFalse)

	awaitReason(c, silent, v1alpha1.PhaseTerminated, "unreachable")
	awaitReason(c, unready, v1alpha1.PhaseTerminated, "not-ready")
}
