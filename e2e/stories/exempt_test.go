package stories_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/e2e"
)

var exemptByDefault = []string{
	e2e.NodeController,
	"system:serviceaccount:kube-system:cloud-controller-manager",
	"system:serviceaccount:kube-system:generic-garbage-collector",
	"system:serviceaccount:kube-system:hcloud-cloud-controller-manager",
	"system:serviceaccount:openshift-machine-api:machine-api-controllers",
}

func dryRunAs(t *testing.T, c *e2e.Cluster, user, node string) error {
	return c.ClientAs(user, "system:masters").Delete(t.Context(), e2e.NodeNamed(node), client.DryRunAll)
}

func requireExempt(t *testing.T, c *e2e.Cluster, node string, users ...string) {
	t.Helper()
	for _, user := range users {
		require.NoError(t, dryRunAs(t, c, user, node), user)
	}
	for _, user := range []string{"kubernetes-admin", "system:serviceaccount:default:machine-api-controllers"} {
		require.Equal(t, v1alpha1.ReasonTerminationStarted, apierrors.ReasonForError(dryRunAs(t, c, user, node)), user)
	}
}

func TestControllersThatClearAwayDeadNodesAreExempt(t *testing.T) {
	c := e2e.New(t)

	requireExempt(t, c, c.Node(), exemptByDefault...)
}

func TestAnExemptIdentityIsAddedWithoutRepeatingTheDefaults(t *testing.T) {
	c := e2e.Exclusive(t)
	c.ReinstallAfterwards()
	node := c.Node()
	// It sets the rendered conditions, so that the API server judges them.
	requireAdded := func(rendered, user string) {
		e2e.Edit(c.Cluster, e2e.WebhookConfiguration(), func(w *webhookConfiguration) {
			w.Webhooks[0].MatchConditions = parseManifests(t, rendered).webhook(t).Webhooks[0].MatchConditions
		})
		c.Poll(user+" is exempt", func() error { return dryRunAs(t, c.Cluster, user, node) })
		requireExempt(t, c.Cluster, node, exemptByDefault...)
	}

	overlay, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	base, err := filepath.Rel(overlay, e2e.RepoPath("config/selfsigned"))
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(filepath.Join(overlay, "kustomization.yaml"), []byte(`
resources: [`+base+`]
patches:
  - target: {kind: ValidatingWebhookConfiguration, name: sundown}
    patch: |
      - op: add
        path: /webhooks/0/matchConditions/-
        value:
          name: not-reaper
          expression: request.userInfo.username != 'system:serviceaccount:infra:reaper'
`), 0o600))
	requireAdded(c.MustKubectl("kustomize", overlay), "system:serviceaccount:infra:reaper")

	rendered, err := renderChart(t, "-n", v1alpha1.DefaultNamespace, "--set", "extraExemptUsers={someone, system:serviceaccount:infra:sweeper }")
	require.NoError(t, err, rendered)
	requireAdded(rendered, "system:serviceaccount:infra:sweeper")
}
