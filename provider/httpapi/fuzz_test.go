package httpapi

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"github.com/sundown-dev/sundown/provider"
)

func FuzzReply(f *testing.F) {
	for _, code := range []int{200, 204, 302, 404, 409, 500} {
		for _, body := range []string{`{"state":"gone"}`, `{"state":"running"} x`, `{"state":7}`, `{"message":"no\n\u001b[2J"}`, "null", "<p>\xff", ""} {
			f.Add(code, []byte(body))
		}
	}
	f.Fuzz(func(t *testing.T, code int, body []byte) {
		state, err := interpret(code, body)
		require.Equal(t, code == http.StatusConflict && len(body) <= maxReplyBytes, provider.IsRefusal(err))
		if err == nil {
			require.Equal(t, http.StatusOK, code)
			require.True(t, json.Valid(body))
			require.Contains(t, []provider.State{provider.Running, provider.Terminating, provider.Gone}, state)
			return
		}
		require.Empty(t, state)
		message := redact(err, "")
		require.True(t, utf8.ValidString(message) && !strings.ContainsFunc(message, unicode.IsControl), "%q is not fit for a Node", message)
		require.LessOrEqual(t, len(message), maxErrorLength)
	})
}
