package evictor

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/sundown-dev/sundown/drain"
)

func TestOnlyTheMovesThatAreStillWantedLeaveTheQueue(t *testing.T) {
	requests, woken := make(chan string, 3), make(chan string, 3)
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { requests <- r.URL.Path }))
	defer server.Close()
	e := New(Options{Client: kubernetes.NewForConfigOrDie(&rest.Config{Host: server.URL}), Wake: func(node string) { woken <- node }})
	for range parallelMoves {
		e.requests <- struct{}{} // other nodes' moves
	}
	move := func(action drain.Action, pod string) drain.Move {
		return drain.Move{Target: drain.Target{Action: action, UID: types.UID(pod)}, Pod: types.NamespacedName{Namespace: "shop", Name: pod}, GraceSeconds: 1}
	}
	eviction, deletion, kept := move(drain.ActionEvict, "a"), move(drain.ActionDelete, "b"), move(drain.ActionEvict, "c")
	e.Sync(t.Context(), "n", nil, []drain.Move{eviction, deletion, kept})

	e.Sync(t.Context(), "n", []drain.Target{kept.Target}, nil)
	<-woken
	<-woken
	<-e.requests
	<-woken

	require.Len(t, requests, 1)
	require.Equal(t, "/api/v1/namespaces/shop/pods/c/eviction", <-requests)
	for _, dropped := range []drain.Move{eviction, deletion} {
		attempt := e.Attempts("n")[dropped.Target]
		require.False(t, attempt.InFlight)
		require.Zero(t, attempt.RetryAt, "nothing keeps it from being asked for again")
	}
}
