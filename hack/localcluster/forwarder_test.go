package localcluster

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestForwarderUsesOnlyReadyEndpoints(t *testing.T) {
	f, err := newForwarder()
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, f.close()) })
	replica := func(name string, readiness error) *endpoint {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			_, _ = io.WriteString(w, name)
		}))
		t.Cleanup(server.Close)
		e := &endpoint{address: server.Listener.Addr().String(), ready: func(context.Context) error { return readiness }}
		f.add(e)
		return e
	}
	call := func(client *http.Client) string {
		response, err := client.Get("http://" + f.address())
		if err != nil {
			return "refused"
		}
		body, err := io.ReadAll(response.Body)
		require.NoError(t, errors.Join(err, response.Body.Close()))
		return string(body)
	}
	fresh, reusing := probeClient, &http.Client{Transport: &http.Transport{}}

	require.Equal(t, "refused", call(fresh))
	replica("unready", errors.New("starting"))
	require.Equal(t, "refused", call(fresh))

	a := replica("a", nil)
	require.Equal(t, "a", call(reusing))
	replica("b", nil)
	require.Subset(t, []string{call(fresh), call(fresh), call(fresh)}, []string{"a", "b"})

	f.remove(a)
	require.Equal(t, "b", call(fresh))
	require.Equal(t, "a", call(reusing), "an open connection carries on")
	f.disconnect(a)
	require.Equal(t, "b", call(reusing))

	resume := f.suspend()
	require.Equal(t, "refused", call(reusing))
	resume()
	require.Equal(t, "b", call(reusing))
}
