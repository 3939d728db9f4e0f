package clusterapi

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
)

// A real API server leaves the moment between its refusal and the plain list to chance.
func TestAServerWithoutStreamingListsIsNoFailure(t *testing.T) {
	listing := make(chan struct{})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Has("sendInitialEvents") {
			w.WriteHeader(http.StatusUnprocessableEntity)
			return
		}
		close(listing)
		<-r.Context().Done()
	}))
	t.Cleanup(server.Close)
	c := &client{cluster: "shop", namespace: "shop", dynamic: dynamic.NewForConfigOrDie(&rest.Config{Host: server.URL})}
	c.version.Store(new("v1beta2"))

	watched, err := watchMachines(t.Context(), c)
	require.NoError(t, err)
	<-listing

	require.NoError(t, watched.problem())
}
