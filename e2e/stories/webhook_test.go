package stories_test

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admission/v1"

	"github.com/sundown-dev/sundown/e2e"
)

func TestABadAdmissionRequestGetsAnErrorAndTheControllerGoesOn(t *testing.T) {
	c := e2e.New(t)
	url, webhook := c.Webhook()
	review := func(rest string) string {
		return `{"apiVersion":"admission.k8s.io/v1","kind":"AdmissionReview"` + rest + `}`
	}
	deleteOf := func(oldObject string) string {
		return review(`,"request":{"uid":"1","operation":"DELETE","kind":{"version":"v1","kind":"Node"},` +
			`"resource":{"version":"v1","resource":"nodes"},"oldObject":` + oldObject + `}`)
	}

	for _, bad := range []struct {
		name, contentType, body string
		code                    int32
	}{
		{"empty", "application/json", "", http.StatusBadRequest},
		{"not JSON", "application/json", "{{{", http.StatusBadRequest},
		{"wrong content type", "text/plain", review(""), http.StatusBadRequest},
		{"no request", "application/json", review(""), http.StatusBadRequest},
		{"no node", "application/json", deleteOf("null"), http.StatusBadRequest},
		{"mistyped node", "application/json", deleteOf(`{"apiVersion":"v1","kind":"Node","metadata":7}`), http.StatusBadRequest},
		{"oversized", "application/json", deleteOf(`"` + strings.Repeat("x", 8<<20) + `"`), http.StatusRequestEntityTooLarge},
	} {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, url+c.WebhookPath(), strings.NewReader(bad.body))
		require.NoError(t, err)
		request.Header.Set("Content-Type", bad.contentType)
		response, err := webhook.Do(request)
		require.NoError(t, err, bad.name)

		var answer admissionv1.AdmissionReview
		require.NoError(t, json.NewDecoder(response.Body).Decode(&answer), bad.name)
		require.NoError(t, response.Body.Close())
		require.False(t, answer.Response.Allowed, bad.name)
		require.Equal(t, bad.code, answer.Response.Result.Code, "%s: %s", bad.name, answer.Response.Result.Message)
	}

	node := c.Node()
	c.Delete(node)
	c.AwaitGone(node)
}
