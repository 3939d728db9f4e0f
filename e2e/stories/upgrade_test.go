package stories_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/e2e"
	"github.com/sundown-dev/sundown/hack/localcluster"
	"github.com/sundown-dev/sundown/internal/webhookpath"
)

const (
	// groupLabel puts a node under one of the further policies of upgradeCluster.
	groupLabel = "e2e.test/group"
	waitsEarly = string(v1alpha1.PreDrain) + "upgrade"
	waitsLate  = string(v1alpha1.PreTerminate) + "upgrade"
)

// inFlight is a node that one version has taken into a phase, and another takes over.
type inFlight struct {
	node string
	// finish removes what the node waits for. cancel is nil once it is too late.
	finish, cancel func()
}

func upgradeCluster(t *testing.T) (*e2e.ExclusiveCluster, localcluster.Release) {
	c := e2e.Exclusive(t, e2e.Terminating)
	release := c.Release()
	c.ReinstallAfterwards()
	for group, option := range map[v1alpha1.LabelValue]e2e.PolicyOption{"idle": marksIdle(), "hold": deletesBy(v1alpha1.OnDeleteHold)} {
		c.Policy(c.Name+"-"+string(group), e2e.Terminating, e2e.Priority(1), option, func(spec *v1alpha1.TerminationPolicySpec) {
			spec.NodeSelector.MatchLabels[groupLabel] = group
		})
	}
	return c, release
}

// installRelease leaves nothing of this version's that the release lacks, and no controller running.
func installRelease(t *testing.T, c *e2e.ExclusiveCluster, release localcluster.Release) {
	c.StopControllers()
	c.Apply(release.Config)
	released := parseManifests(t, c.MustKubectl("kustomize", release.Config))
	for key, object := range parseManifests(t, c.MustKubectl("kustomize", shippedConfig)) {
		if released[key] == nil {
			require.NoError(t, c.Client.Delete(t.Context(), object))
		}
	}
}

// standIn is the pod of a released replica. Those of the Deployment are only simulated, and roll in no time.
func standIn(c *e2e.Cluster) *corev1.Pod {
	deployment := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: v1alpha1.DefaultNamespace, Name: "sundown"}}
	template := e2e.Get(c, deployment).Spec.Template
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: deployment.Namespace, Name: c.Name, Labels: template.Labels}, Spec: template.Spec}
	return e2e.AwaitState(c, e2e.Create(c, pod), "is ready", e2e.IsReady)
}

// takeIntoEveryPhase returns two nodes for each state that can be cancelled, and one for each that cannot.
func takeIntoEveryPhase(c *e2e.Cluster) (toFinish, toCancel []inFlight) {
	removes := func(node, key string) func() {
		return func() { e2e.Edit(c, e2e.NodeNamed(node), func(n *corev1.Node) { delete(n.Annotations, key) }) }
	}
	requested := func(node string, finish func()) inFlight {
		c.Delete(node)
		return inFlight{node, finish, func() { c.MustKubectl("label", "node", node, v1alpha1.LabelPhase+"-") }}
	}
	for _, nodes := range []*[]inFlight{&toFinish, &toCancel} {
		idle := c.Node(e2e.NodeLabel(groupLabel, "idle"))
		terminable, draining, drained := c.Node(e2e.NodeAnnotation(waitsEarly, "")), c.Node(), c.Node(e2e.NodeAnnotation(waitsLate, ""))
		pod := c.BlockedPod(draining)
		*nodes = append(*nodes,
			inFlight{idle, func() { c.Delete(idle) }, func() { c.Pod(idle, wantsCores("5")) }},
			requested(terminable, removes(terminable, waitsEarly)),
			requested(draining, func() { c.Unblock(pod) }),
			requested(drained, removes(drained, waitsLate)))
		c.AwaitPhase(idle, v1alpha1.PhaseUnderutilized)
		c.AwaitBlocked(terminable, v1alpha1.CauseHold)
		c.AwaitBlocked(draining, v1alpha1.CauseDisruptionBudget)
		c.AwaitPhase(drained, v1alpha1.PhaseDrained)
	}

	held, committed, terminated := c.Node(e2e.NodeLabel(groupLabel, "hold")), c.Node(), c.Node()
	pod := c.BlockedPod(held)
	c.AwaitNode(held, "has the finalizer", v1alpha1.Held)
	c.MustKubectl("delete", "node", held, "--wait=false")
	protection := c.NodeDeleteWebhook(terminated)
	for _, node := range []string{committed, terminated} {
		c.Machine(node).OnTerminate(e2e.Lingers())
		c.Delete(node)
	}
	c.AwaitBlocked(held, v1alpha1.CauseDisruptionBudget)
	c.AwaitTerminates(committed, 1)
	c.AwaitTerminates(terminated, 1)
	protection.Refuse(http.StatusForbidden, "not yet")
	c.Machine(terminated).Vanish()
	c.AwaitPhase(terminated, v1alpha1.PhaseTerminated)
	return append(toFinish,
		inFlight{node: held, finish: func() { c.Unblock(pod) }},
		inFlight{node: committed, finish: c.Machine(committed).Vanish},
		inFlight{node: terminated, finish: protection.Allow}), toCancel
}

func finishAndCancel(t *testing.T, c *e2e.Cluster, toFinish, toCancel []inFlight) {
	t.Helper()
	for _, n := range toFinish {
		n.finish()
	}
	for _, n := range toCancel {
		n.cancel()
	}
	for _, n := range toCancel {
		node := c.AwaitInService(n.node)
		require.False(t, node.Spec.Unschedulable, n.node)
		require.NotContains(t, fmt.Sprint(node.Spec.Taints), "sundown.dev", n.node)
		require.NotContains(t, node.Labels, corev1.LabelNodeExcludeBalancers, n.node)
		require.NotContains(t, node.Annotations, v1alpha1.AnnotationScaleDownDisabled, n.node)
		require.Empty(t, c.Machine(n.node).Log().Terminates(), n.node)
	}
	for _, n := range toFinish {
		requireNodeOutlivedMachine(t, c, n.node)
		require.Equal(t, wholeRemoval, c.Phases(n.node)[len(c.Phases(n.node))-len(wholeRemoval):], n.node)
	}
}

func TestAnUpgradeFinishesOrCancelsWhatTheReleaseBegan(t *testing.T) {
	c, release := upgradeCluster(t)
	installRelease(t, c, release)
	old, oldPod := c.StartRelease(release, stopsGently), standIn(c.Cluster)
	bystander := c.Node()
	awaitConversion(t, c.Cluster, bystander)
	toFinish, toCancel := takeIntoEveryPhase(c.Cluster)

	t.Log("the first new replica sends the API server back to the path that the old one serves")
	c.Apply(shippedConfig)
	require.Error(t, c.Client.Delete(t.Context(), e2e.NodeNamed(bystander), client.DryRunAll))
	current := c.StartController()
	require.Equal(t, webhookpath.Fixed, c.WebhookPath())
	awaitConversion(t, c.Cluster, bystander)
	requireAllConverted := c.KeepDeleting(bystander)

	t.Log("and leaves it there, even as the leader, until the last old pod has gone")
	require.NoError(t, old.Stop())
	c.Node()
	require.Equal(t, webhookpath.Fixed, c.WebhookPath())
	require.Contains(t, current.Log(), "runs without --webhook-authenticate")
	require.NoError(t, c.Client.Delete(t.Context(), oldPod))
	c.AwaitSecretPath("")
	finishAndCancel(t, c.Cluster, toFinish, toCancel)
	requireAllConverted()
	requirePortClosed(t, c.Cluster, current.WebhookURL, bystander)
}

func TestARollbackFinishesOrCancelsWhatThisVersionBegan(t *testing.T) {
	c, release := upgradeCluster(t)
	current := c.RestartController(stopsGently)
	bystander := c.Node()
	toFinish, toCancel := takeIntoEveryPhase(c.Cluster)
	requireAllConverted := c.KeepDeleting(bystander)

	t.Log("a rollback of the Deployment alone brings the fixed path back")
	c.MustKubectl("patch", "deployment", "sundown", "-n", v1alpha1.DefaultNamespace, "--type=json",
		"-p", `[{"op":"replace","path":"/spec/template/spec/containers/0/args","value":[]}]`)
	c.Poll("the path is the fixed one", func() error {
		if path := c.WebhookPath(); path != webhookpath.Fixed {
			return fmt.Errorf("it is %s", path)
		}
		return nil
	})
	c.Apply(shippedConfig, toServerSide...)
	c.AwaitSecretPath("")

	t.Log("the release's manifests apply with no conflict, and the leader leaves their path alone")
	c.Poll("Sundown does not own the path", func() error {
		for _, entry := range e2e.Get(c.Cluster, e2e.WebhookConfiguration()).ManagedFields {
			if entry.Manager == "sundown-webhook-path" {
				return fmt.Errorf("it owns %s", entry.FieldsV1)
			}
		}
		return nil
	})
	c.Apply(release.Config, "--server-side")
	awaitInLog(c.Cluster, current.Log, "lacks the label")
	c.StartRelease(release)
	require.NoError(t, current.Stop())
	require.Equal(t, webhookpath.Fixed, c.WebhookPath())

	finishAndCancel(t, c.Cluster, toFinish, toCancel)
	requireAllConverted()
}

func TestThisVersionWorksUnderTheReleasedManifests(t *testing.T) {
	c := e2e.Exclusive(t, e2e.Terminating)
	release := c.Release()
	c.ReinstallAfterwards()
	installRelease(t, c, release)

	for _, flag := range []string{"--webhook-authenticate=false", "--webhook-authenticate"} {
		controller := c.RestartController(flag)
		// The hold saves the machine from a request that nobody was allowed to make.
		deleted, posted := c.Node(), c.Node(e2e.NodeAnnotation(waitsEarly, ""))
		pod := c.Pod(deleted)

		c.Delete(deleted)
		require.Equal(t, v1alpha1.ReasonTerminationStarted, c.PostReview(controller.WebhookURL+webhookpath.Fixed, posted))

		c.RequireOrder(e2e.AwaitDeleted(c.Cluster, pod).Object, c.AwaitPhase(deleted, v1alpha1.PhaseDrained))
		c.AwaitGone(deleted)
		c.AwaitPhase(posted, v1alpha1.PhaseTerminable)
		require.Equal(t, webhookpath.Fixed, c.WebhookPath())
	}
	require.Contains(t, plugin(t, c.Cluster, 0, "status").Stderr, openWebhook)

	t.Log("an upgrade that applies the webhook configuration last fails no delete")
	node := c.Node()
	c.Apply(shippedConfig, "-l", "!"+webhookpath.LabelManaged)
	require.Equal(t, webhookpath.Fixed, c.WebhookPath())
	controller := c.RestartController()
	c.MustKubectl("rollout", "status", "deployment/sundown", "-n", v1alpha1.DefaultNamespace)
	requireAllConverted := c.KeepDeleting(node)
	c.Apply(shippedConfig)
	c.AwaitSecretPath("")
	requirePortClosed(t, c.Cluster, controller.WebhookURL, node)
	requireAllConverted()
}
