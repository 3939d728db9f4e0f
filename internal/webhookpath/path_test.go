package webhookpath

import (
	"path"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"

	"github.com/sundown-dev/sundown/webhook"
)

func TestASecretPathHoldsItsTimeAndCanBeRedacted(t *testing.T) {
	now := time.Unix(1800000000, 0)
	secret := NewSecret(now)

	issued, ok := Issued(secret)
	require.True(t, ok)
	require.Equal(t, now, issued)
	require.NotEqual(t, secret, NewSecret(now))
	require.Equal(t, webhook.Path, path.Dir(secret))
	require.Equal(t, `Post "https://x/validate-node-delete/REDACTED?timeout=10s"`, Redact(`Post "https://x`+secret+`?timeout=10s"`))
	for _, other := range []string{"", Unset, Fixed, Fixed + "/1-short", secret + "/", "/x" + secret} {
		require.False(t, IsSecret(other), other)
	}
}

func TestThePathOfAURL(t *testing.T) {
	for url, want := range map[string]string{"https://x:1": Unset, "https://x:1/": Unset, "https://x:1" + Fixed + "/": Fixed} {
		configuration := &admissionregistrationv1.ValidatingWebhookConfiguration{Webhooks: []admissionregistrationv1.ValidatingWebhook{
			{Name: "other"}, {Name: webhookName, ClientConfig: admissionregistrationv1.WebhookClientConfig{URL: &url}},
		}}
		require.Equal(t, want, Of(configuration))
		require.NoError(t, Set(configuration, "/next"))
		require.Equal(t, "https://x:1/next", *configuration.Webhooks[1].ClientConfig.URL)
	}
	require.Empty(t, Of(nil))
}
