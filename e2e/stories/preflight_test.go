package stories_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/e2e"
)

func TestANodeThatFailsThePreflightDelaysNoOther(t *testing.T) {
	c := e2e.New(t, pacedAt("1"))
	held, refused, hanging, healthy := c.Node(e2e.NodeAnnotation(backupHold, "")), c.Node(), c.Node(), c.Node()
	c.NodeDeleteWebhook(refused).Refuse(http.StatusForbidden, "protected")
	c.NodeDeleteWebhook(hanging).Hang()

	c.MustKubectl("label", "node", held, refused, hanging, v1alpha1.LabelPhase+"=terminable")
	c.Delete(healthy)

	c.AwaitGone(healthy)
	c.AwaitBlocked(held, v1alpha1.CauseHold)
	c.AwaitBlocked(refused, v1alpha1.CauseAdmission, "protected")
	c.AwaitBlocked(hanging, v1alpha1.CauseAdmission)
	for _, node := range []string{held, refused, hanging} {
		require.Equal(t, []v1alpha1.Phase{"terminable"}, c.Phases(node))
	}
}

func TestADeleteThatAnotherWebhookRefusesDisturbsNothing(t *testing.T) {
	c := e2e.New(t)
	node := c.Node()
	pod := c.Pod(node)
	protection := c.NodeDeleteWebhook(node)
	protection.Refuse(http.StatusForbidden, "this node holds the only replica")

	// Both webhooks deny, and kubectl shows whichever was first.
	require.Equal(t, 1, c.Kubectl("delete", "node", node).ExitCode)
	c.AwaitBlocked(node, v1alpha1.CauseAdmission, protection.Name, "this node holds the only replica")
	c.AwaitCalls(protection, protection.Calls()+1)
	for _, e := range e2e.History(c, e2e.NodeNamed(node)) {
		require.False(t, e.Object.Spec.Unschedulable)
	}
	c.RequireUndisturbed(pod)

	protection.Allow()
	c.AwaitGone(node)
}

func TestAStateRecordOfAnUnknownVersionBlocksAndIsKept(t *testing.T) {
	const record = `{"version":99,"phase":{"name":"dusk"}}`
	c := e2e.New(t)
	node := c.Node()
	pod := c.Pod(node)
	laterRelease := c.ClientAs("system:serviceaccount:" + v1alpha1.DefaultNamespace + ":" + v1alpha1.ServiceAccount)
	written := e2e.NodeNamed(node)
	e2e.NodeAnnotation(v1alpha1.AnnotationState, record)(written)
	require.NoError(t, laterRelease.Patch(t.Context(), written, client.MergeFrom(e2e.NodeNamed(node))))
	c.AwaitBlocked(node, v1alpha1.CauseState, "version 99")

	c.Delete(node)
	other := c.Node()
	c.Delete(other)
	c.AwaitGone(other)

	blocked := e2e.Get(c, e2e.NodeNamed(node))
	require.Equal(t, v1alpha1.CauseState, v1alpha1.BlockedBy(blocked))
	require.JSONEq(t, record, blocked.Annotations[v1alpha1.AnnotationState])
	require.False(t, blocked.Spec.Unschedulable)
	c.RequireUndisturbed(pod)

	c.MustKubectl("annotate", "node", node, v1alpha1.AnnotationState+"-")
	c.AwaitGone(node)
}
