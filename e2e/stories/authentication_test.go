package stories_test

import (
	"errors"
	"fmt"
	"path"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/e2e"
	"github.com/sundown-dev/sundown/internal/webhookpath"
)

var shippedConfig = e2e.RepoPath("config/default")

const (
	// stopsGently has the API server drop its connections to a replica before that exits, as the manifests do.
	stopsGently = "--shutdown-delay=2s"
	openWebhook = "whoever can reach its port can remove a node"
)

// toServerSide takes over from a client-side apply, which owns the defaults that were filled into the admission policies.
var toServerSide = []string{"--server-side", "--force-conflicts"}

type webhookConfiguration = admissionregistrationv1.ValidatingWebhookConfiguration

// requirePortClosed posts a review of the node's delete to each path that a caller might try.
func requirePortClosed(t *testing.T, c *e2e.Cluster, url, node string) {
	t.Helper()
	for _, guess := range []string{
		webhookpath.Fixed, "", "/", webhookpath.Fixed + "/", "/" + webhookpath.Fixed, webhookpath.Fixed + "/x/..", webhookpath.Fixed + "?timeout=10s",
		webhookpath.Fixed + "/%2e%2e", webhookpath.NewSecret(time.Now()),
	} {
		require.Equal(t, metav1.StatusReasonTooManyRequests, c.PostReview(url+guess, node), guess)
	}
	require.NotContains(t, e2e.Get(c, e2e.NodeNamed(node)).Labels, v1alpha1.LabelPhase)
}

func awaitConversion(t *testing.T, c *e2e.Cluster, node string) {
	t.Helper()
	c.Poll("deletes are converted", func() error {
		err := c.Client.Delete(t.Context(), e2e.NodeNamed(node), client.DryRunAll)
		require.Error(t, err, "a delete was allowed")
		if !strings.Contains(err.Error(), "dry run") {
			return err
		}
		return nil
	})
}

func awaitInLog(c *e2e.Cluster, log func() string, want string) {
	c.Poll("the log says "+want, func() error {
		if !strings.Contains(log(), want) {
			return errors.New("it does not")
		}
		return nil
	})
}

func TestOnlyTheAPIServerCanCallTheWebhook(t *testing.T) {
	c := e2e.New(t)
	node := c.Node()
	url, _ := c.Webhook()

	requirePortClosed(t, c, url, node)

	secret := c.WebhookPath()
	for _, near := range []string{secret[:len(secret)-1], secret + "a", secret + "/", webhookpath.Fixed + "/" + strings.ToUpper(path.Base(secret))} {
		require.Equal(t, metav1.StatusReasonTooManyRequests, c.PostReview(url+near, node))
	}
	require.Empty(t, c.Phases(node))
	require.NotContains(t, plugin(t, c, 0, "status", node).Stderr, openWebhook)
	before := c.Scrape()
	c.Delete(node)
	c.AwaitGone(node)

	after := c.Scrape()
	const requests, label = "controller_runtime_webhook_requests_total", "webhook=" + webhookpath.Fixed
	require.Greater(t, sumSeries(after[requests], label), sumSeries(before[requests], label))
	require.EqualValues(t, 1, sumSeries(after["sundown_webhook_authenticated"]))
	require.NotContains(t, fmt.Sprint(after)+c.ControllerLog()+fmt.Sprint(c.Events(node)), path.Base(secret))
}

func TestEveryDeleteIsConvertedWhileThePathChanges(t *testing.T) {
	c := e2e.Exclusive(t)
	c.ReinstallAfterwards()
	node := c.Node()
	leader := c.RestartController("--webhook-path-lifetime=2s", stopsGently)
	first := c.AwaitSecretPath(c.WebhookPath())
	requireAllConverted := c.KeepDeleting(node)

	t.Log("the leader replaces the path, also while another replica starts")
	standby := c.StartController()
	last := c.AwaitSecretPath(c.AwaitSecretPath(c.WebhookPath()))

	t.Log("the next leader replaces it at once")
	require.NoError(t, leader.Stop())
	awaitInLog(c.Cluster, standby.Log, "set the webhook's path")
	current := c.AwaitSecretPath(last)
	other := c.StartController()

	t.Log("applying the manifests again leaves it alone")
	for _, flags := range [][]string{nil, toServerSide, {"--server-side"}, {"--server-side", "--force-conflicts", "--field-manager=gitops"}} {
		c.Apply(shippedConfig, flags...)
		require.Equal(t, current, c.WebhookPath(), flags)
	}

	t.Log("a tool that replaces the whole object drops it, which opens nothing")
	e2e.Edit(c.Cluster, e2e.WebhookConfiguration(), func(w *webhookConfiguration) {
		w.Webhooks[0].ClientConfig.Service.Path, w.ManagedFields = nil, []metav1.ManagedFieldsEntry{{}}
	})
	for _, url := range []string{standby.WebhookURL, other.WebhookURL} {
		requirePortClosed(t, c.Cluster, url, node)
	}
	current = c.AwaitSecretPath(current)

	t.Log("nor does one that puts the fixed path back")
	e2e.Edit(c.Cluster, e2e.WebhookConfiguration(), func(w *webhookConfiguration) { w.Webhooks[0].ClientConfig.Service.Path = new(webhookpath.Fixed) })
	for _, url := range []string{other.WebhookURL, standby.WebhookURL} {
		requirePortClosed(t, c.Cluster, url, node)
	}
	c.AwaitSecretPath(current)
	requireAllConverted()

	require.Equal(t, metav1.StatusReasonTooManyRequests, c.PostReview(other.WebhookURL+first, node), "an earlier path")
	require.NotRegexp(t, webhookpath.Fixed+"/[0-9]", c.ControllerLog())

	t.Log("a configuration with a URL gets a path too")
	current = c.WebhookPath()
	service := e2e.Get(c.Cluster, e2e.WebhookConfiguration()).Webhooks[0].ClientConfig.Service
	t.Cleanup(func() { c.MustKubectl("delete", "validatingwebhookconfiguration", "sundown") })
	e2e.Edit(c.Cluster, e2e.WebhookConfiguration(), func(w *webhookConfiguration) {
		w.Webhooks[0].ClientConfig.Service, w.Webhooks[0].ClientConfig.URL = nil, new(fmt.Sprintf("https://127.0.0.1:%d", *service.Port))
	})
	c.AwaitSecretPath(current)
	requirePortClosed(t, c.Cluster, other.WebhookURL, node)
	c.Delete(node)
	c.AwaitGone(node)
}

func TestSundownMayChangeOnlyThePathOfItsWebhook(t *testing.T) {
	c := e2e.New(t)
	patch := func(op, path, value string) e2e.Result {
		return c.Kubectl("patch", "validatingwebhookconfiguration", "sundown", "--dry-run=server", "--type=json", "--as="+c.AsSundown().Name,
			"-p", fmt.Sprintf(`[{"op":%q,"path":%q,"value":%s}]`, op, path, value))
	}
	const hook = "/webhooks/0/"
	require.Zero(t, patch("add", hook+"clientConfig/service/path", `"/validate-node-delete/1-abc"`).ExitCode)

	for path, value := range map[string]string{
		hook + "clientConfig/service/path":      `"/elsewhere"`,
		hook + "clientConfig/service/name":      `"other"`,
		hook + "clientConfig/service/namespace": `"other"`,
		hook + "clientConfig/service/port":      `1`,
		hook + "clientConfig/caBundle":          `"Y2E="`,
		hook + "clientConfig":                   `{"url":"https://127.0.0.1:1/validate-node-delete"}`,
		hook + "rules/0/resources/-":            `"secrets"`,
		hook + "failurePolicy":                  `"Ignore"`,
		hook + "objectSelector":                 `{}`,
		hook + "namespaceSelector":              `{"matchLabels":{"a":"b"}}`,
		hook + "matchConditions/-":              `{"name":"never","expression":"false"}`,
		hook + "timeoutSeconds":                 `1`,
		hook + "name":                           `"other.sundown.dev"`,
		"/webhooks":                             `[]`,
		"/metadata/labels":                      `{}`,
		"/metadata/annotations":                 `{"cert-manager.io/inject-ca-from":"other/ca"}`,
		"/metadata/ownerReferences":             `[{"apiVersion":"v1","kind":"Node","name":"gone","uid":"1"}]`,
	} {
		require.Regexp(t, "sundown-webhook-limits.*Sundown may", patch("add", path, value).Stderr, path)
	}
}

func TestAuthenticationThatCannotWorkStopsNoDeleteAndSaysWhy(t *testing.T) {
	c := e2e.Exclusive(t)
	c.ReinstallAfterwards()
	node := c.Node()
	dropPath := func(w *webhookConfiguration) { w.Webhooks[0].ClientConfig.Service.Path = nil }

	t.Log("without the flag, a replica serves the secret path that others set")
	c.RestartController("--webhook-authenticate=false")
	require.True(t, webhookpath.IsSecret(c.WebhookPath()))
	awaitConversion(t, c.Cluster, node)

	t.Log("without the permission")
	c.StopControllers()
	c.MustKubectl("delete", "clusterrolebinding", "sundown-webhook-path")
	e2e.Edit(c.Cluster, e2e.WebhookConfiguration(), dropPath)
	controller := c.StartController()
	awaitConversion(t, c.Cluster, node)
	require.Regexp(t, `"error".*`+openWebhook+".*missing permissions: get validatingwebhookconfigurations", controller.Log())
	require.Contains(t, plugin(t, c.Cluster, 0, "status", node).Stderr, openWebhook)
	require.Zero(t, sumSeries(c.Scrape()["sundown_webhook_authenticated"]))

	t.Log("with the permission, but a policy that refuses the write")
	freeze := e2e.Create(c.Cluster, &admissionregistrationv1.ValidatingAdmissionPolicy{
		ObjectMeta: metav1.ObjectMeta{Name: c.Name},
		Spec: admissionregistrationv1.ValidatingAdmissionPolicySpec{
			MatchConstraints: &admissionregistrationv1.MatchResources{ResourceRules: []admissionregistrationv1.NamedRuleWithOperations{{
				RuleWithOperations: admissionregistrationv1.RuleWithOperations{
					Operations: []admissionregistrationv1.OperationType{admissionregistrationv1.Update},
					Rule:       admissionregistrationv1.Rule{APIGroups: []string{"*"}, APIVersions: []string{"*"}, Resources: []string{"validatingwebhookconfigurations"}},
				},
			}}},
			Validations: []admissionregistrationv1.Validation{{
				Expression: "false", MessageExpression: "'frozen, so not ' + object.webhooks[0].clientConfig.service.?path.orValue('')",
			}},
		},
	})
	e2e.Create(c.Cluster, &admissionregistrationv1.ValidatingAdmissionPolicyBinding{
		ObjectMeta: metav1.ObjectMeta{Name: c.Name},
		Spec: admissionregistrationv1.ValidatingAdmissionPolicyBindingSpec{
			PolicyName: c.Name, ValidationActions: []admissionregistrationv1.ValidationAction{admissionregistrationv1.Deny},
		},
	})
	c.Poll("the policy is enforced", func() error {
		if c.Client.Update(t.Context(), e2e.Get(c.Cluster, e2e.WebhookConfiguration()), client.DryRunAll) == nil {
			return errors.New("it is not")
		}
		return nil
	})
	c.MustKubectl("apply", "-f", e2e.RepoPath("config/rbac/webhook_path.yaml"))
	awaitInLog(c.Cluster, controller.Log, "frozen, so not /validate-node-delete/REDACTED")
	awaitConversion(t, c.Cluster, node)

	t.Log("it comes on by itself once it can")
	require.NoError(t, c.Client.Delete(t.Context(), freeze))
	c.AwaitSecretPath("")
	c.Delete(c.Node())
	requirePortClosed(t, c.Cluster, controller.WebhookURL, node)
}

func TestAPermissionThatIsLostWhileRunningStopsNoDelete(t *testing.T) {
	c := e2e.Exclusive(t)
	c.ReinstallAfterwards()
	node, controller := c.Node(), c.RestartController()

	// A watch keeps its permission until it is dropped.
	c.MustKubectl("delete", "clusterrolebinding", "sundown-webhook-path")
	c.RestartAPIServer()
	e2e.Edit(c.Cluster, e2e.WebhookConfiguration(), func(w *webhookConfiguration) {
		w.Labels, w.Webhooks[0].ClientConfig.Service.Path = nil, new(webhookpath.Fixed)
	})

	awaitConversion(t, c.Cluster, node)
	awaitInLog(c.Cluster, controller.Log, "missing permissions")
}
