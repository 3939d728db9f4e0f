package stories_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/e2e"
)

func TestAnInstallersOwnDrainThenDeleteSucceeds(t *testing.T) {
	c := e2e.New(t)
	node := c.Node()
	c.Pod(node)
	c.DaemonSet()

	c.MustKubectl("drain", node, "--ignore-daemonsets")
	require.Contains(t, c.Kubectl("delete", "node", node, "--dry-run=server").Stderr, e2e.TerminationStarted)
	c.MustKubectl("delete", "node", node)

	c.AwaitGone(node)
	require.Empty(t, c.Phases(node))
}

func TestTheDeleteOfACordonedNodeIsConvertedIfThereIsAnythingToWaitFor(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		policy []e2e.PolicyOption
		add    func(*e2e.Cluster, string)
	}{
		"a machine": {policy: []e2e.PolicyOption{e2e.Terminating}},
		"a delay":   {policy: []e2e.PolicyOption{func(spec *v1alpha1.TerminationPolicySpec) { spec.Drain.LoadBalancerDelay = "1m" }}},
		"a pod":     {add: func(c *e2e.Cluster, node string) { e2e.Create(c, c.NewPod(node)) }},
		"a hold":    {add: func(c *e2e.Cluster, node string) { c.MustKubectl("label", "node", node, logsHold+"=") }},
		"a daemon pod to stop": {
			policy: []e2e.PolicyOption{func(spec *v1alpha1.TerminationPolicySpec) { spec.Drain.DaemonPods = v1alpha1.DaemonPodsStop }},
			add:    func(c *e2e.Cluster, _ string) { c.DaemonSet() },
		},
		"a volume": {add: func(c *e2e.Cluster, node string) {
			c.Attach(c.Claim(corev1.ReadWriteOnce), node)
			awaitPreview(c, node, "1 volume")
		}},
	} {
		t.Run(name, func(t *testing.T) {
			c := e2e.New(t, tc.policy...)
			node := c.Node(e2e.Cordoned)
			if tc.add != nil {
				tc.add(c, node)
			}
			c.Delete(node)
		})
	}
}

func TestEtcdAndControlPlaneNodesOfAnyDistributionAreNotTakenForWorkers(t *testing.T) {
	c := e2e.New(t)
	for _, role := range []string{"node-role.kubernetes.io/etcd", "node-role.kubernetes.io/controlplane"} {
		node := c.Node()
		c.MustKubectl("label", "node", node, role+"=true")
		c.AwaitPolicy(node, "")
	}
}

func TestMarkersOnANodeProtectAsLabelsToo(t *testing.T) {
	c := e2e.New(t, e2e.Terminating)
	early, late, unmanaged := c.Node(e2e.NodeLabel(backupHold, "true")), c.Node(e2e.NodeLabel(logsHold, "")), c.Node()

	c.Delete(early)
	c.Delete(late)
	optOut := []string{"label", "node", unmanaged, v1alpha1.AnnotationUnmanaged + "=true"}
	require.Contains(t, c.Kubectl(append(optOut, "--as", c.User(e2e.MayWriteNodes()).Name)...).Stderr, guardNeedsDelete)
	c.MustKubectl(optOut...)

	c.AwaitPolicy(unmanaged, "")
	c.AwaitBlocked(early, v1alpha1.CauseHold, "kubectl label node "+early+" "+backupHold+"-")
	c.AwaitBlocked(late, v1alpha1.CauseHold, logsHold)
	c.MustKubectl("label", "node", late, logsHold+"-")
	c.AwaitGone(late)
	// A pool's kubelets may register with the label, though they may not delete a Node.
	joining := c.Name + "-joining"
	tryJoin(t, c.KubeletOf(joining), joining, e2e.NodeLabel(v1alpha1.AnnotationUnmanaged, "true"), guardLetsItThrough, "the label")
}

func TestAKeyThatSundownDoesNotReadIsReported(t *testing.T) {
	c := e2e.New(t)
	node := c.Node(e2e.NodeAnnotation("sundown.dev/pre-terminate", "logs"), e2e.NodeLabel(v1alpha1.AnnotationDeadline, "5m"))

	for _, said := range []string{plugin(t, c, 0, "plan", node).Stdout, c.Delete(node).Stderr} {
		require.Contains(t, said, "annotation sundown.dev/pre-terminate")
		require.Contains(t, said, "label "+v1alpha1.AnnotationDeadline)
	}
	c.AwaitEvent(node, "UnreadableValue", "sundown.dev/pre-terminate")
}

func TestACancelByLabelClearsWhatHurriedTheRemoval(t *testing.T) {
	c := e2e.New(t)
	node := c.Node(e2e.NodeAnnotation(backupHold, ""))
	c.Delete(node)
	c.MustKubectl("annotate", "node", node, v1alpha1.AnnotationUrgent+"=true", v1alpha1.AnnotationDeadline+"=1h")

	cancelRemoval(c, node)

	back := c.AwaitInService(node)
	require.NotContains(t, back.Annotations, v1alpha1.AnnotationUrgent)
	require.NotContains(t, back.Annotations, v1alpha1.AnnotationDeadline)
}

func TestUnderHoldTheEventAndTheLogSayWhoDeletedTheNode(t *testing.T) {
	c := e2e.New(t, deletesBy("Hold"))
	node := c.Node()
	user := c.User(e2e.MayWriteNodes(), e2e.MayDeleteNodes())

	result := c.Kubectl("--as", user.Name, "delete", "node", node)

	require.Zero(t, result.ExitCode)
	require.Contains(t, result.Stderr, "load balancer")
	c.AwaitEvent(node, "Terminable", user.Name)
	require.Contains(t, c.ControllerLog(), "removal requested by "+user.Name)
}

func TestUnderHoldThePluginKeepsAWaitingPoolInTheLoadBalancers(t *testing.T) {
	c := e2e.New(t, deletesBy("Hold"), pacedAt("1"))
	nodes := slotKeepers(c, 3)

	deleting := c.StartKubectl("sundown", "delete", "-l", c.Selector())

	for _, node := range nodes[1:] {
		waiting := c.AwaitBlocked(node, v1alpha1.CauseConcurrency)
		require.Nil(t, waiting.DeletionTimestamp, "the service controller drops a deleted Node")
		require.NotEmpty(t, removalOn(t, waiting).By)
	}
	freeSlots(c, nodes...)
	require.Zero(t, deleting.Result().ExitCode)
	c.AwaitGone(nodes...)
}

func TestEveryPreviewSaysWhatThePolicyWouldWaitFor(t *testing.T) {
	t.Parallel()
	for cause, tc := range map[v1alpha1.Cause]struct {
		policy e2e.PolicyOption
		says   string
	}{
		v1alpha1.CauseProvider:    {func(spec *v1alpha1.TerminationPolicySpec) { spec.Provider = v1alpha1.ProviderAWS }, "--aws-cluster-name"},
		v1alpha1.CauseConcurrency: {pacedAt("0"), "maxConcurrent: 0"},
		v1alpha1.CauseNoRoom:      {func(spec *v1alpha1.TerminationPolicySpec) { spec.WaitForRoom = true }, "might not fit"},
	} {
		t.Run(string(cause), func(t *testing.T) {
			c := e2e.New(t, tc.policy)
			node := c.Node()
			c.Pod(node)

			awaitPreview(c, node, fmt.Sprintf("would block (%s)", cause), tc.says)
			require.Regexp(t, fmt.Sprintf(`Would block \(%s\).*%s`, cause, tc.says), plugin(t, c, 0, "plan", node).Stdout)
			require.Contains(t, plugin(t, c, 0, "plan", node, "-o", "json").Stdout, fmt.Sprintf(`"cause": %q`, cause))
			reported := strings.Contains(plugin(t, c, 0, "status", node).Stderr, "policy "+c.Name+" is not Ready")
			require.Equal(t, cause == v1alpha1.CauseProvider, reported)
		})
	}
}

func TestEveryPreviewNamesThePodsThatADeadlineWouldCutShort(t *testing.T) {
	c := e2e.New(t, drainDeadline("2m"))
	node := c.Node()
	slow, quick := c.Pod(node, e2e.Grace(5*time.Minute)), c.Pod(node)
	cutShort := func(pod *corev1.Pod) string {
		return "pod " + c.Name + "/" + pod.Name + ": the deadline would cut short"
	}

	require.NotContains(t, strings.Join(awaitPreview(c, node, cutShort(slow)), "\n"), cutShort(quick))
	require.Contains(t, plugin(t, c, 0, "plan", node).Stdout, cutShort(slow))
	require.Contains(t, plugin(t, c, 0, "plan", node, "--deadline=10s").Stdout, cutShort(quick))
	require.NotContains(t, plugin(t, c, 0, "plan", node, "--deadline=1h").Stdout, "cut short")
	require.Contains(t, c.Delete(node).Stderr, cutShort(slow))
}
