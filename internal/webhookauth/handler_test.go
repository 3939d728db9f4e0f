package webhookauth

import (
	"context"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sundown-dev/sundown/await"
	"github.com/sundown-dev/sundown/internal/webhookpath"
)

// storedPath answers live reads, slowly, for a replica whose watch the test drives by hand.
type storedPath struct {
	client.WithWatch
	path  string
	reads atomic.Int32
}

func (s *storedPath) Get(_ context.Context, _ client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	s.reads.Add(1)
	time.Sleep(time.Millisecond)
	configurationWith(s.path).DeepCopyInto(into.(*admissionregistrationv1.ValidatingWebhookConfiguration))
	return nil
}

func replicaThatSaw(stored *storedPath, paths ...string) *Authenticator {
	a := New(Options{Client: stored})
	for _, path := range paths {
		a.observe(await.Event[client.Object]{Type: await.Changed, Object: configurationWith(path)})
	}
	a.observe(await.Event[client.Object]{Type: await.Synced})
	return a
}

func served(a *Authenticator, path string) (passed bool) {
	a.Protect(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { passed = true })).
		ServeHTTP(httptest.NewRecorder(), httptest.NewRequest(http.MethodPost, path, http.NoBody))
	return passed
}

func TestCallsAheadOfTheWatchShareOneRead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		stored := &storedPath{path: webhookpath.NewSecret(time.Now())}
		a := replicaThatSaw(stored, webhookpath.NewSecret(time.Now()))

		var calls sync.WaitGroup
		for range 50 {
			calls.Go(func() { assert.True(t, served(a, stored.path)) })
		}
		calls.Wait()

		require.EqualValues(t, 1, stored.reads.Load())
	})
}

func TestGuessesCauseFewReads(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		stored := &storedPath{path: webhookpath.NewSecret(time.Now())}
		a := replicaThatSaw(stored, stored.path)

		require.False(t, served(a, webhookpath.Fixed))
		require.Zero(t, stored.reads.Load())
		for range 200 {
			require.False(t, served(a, webhookpath.NewSecret(time.Now())))
		}

		require.EqualValues(t, a.reads.Burst(), stored.reads.Load())
		require.True(t, served(a, stored.path))
	})
}

func TestOnlyASecretPathOutlastsItsReplacement(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		previous, stored := webhookpath.NewSecret(time.Now()), &storedPath{path: webhookpath.NewSecret(time.Now())}
		a := replicaThatSaw(stored, webhookpath.Fixed, "", previous, stored.path)

		require.True(t, served(a, previous))
		require.False(t, served(a, webhookpath.Fixed))
		require.False(t, served(a, webhookpath.Unset))
		time.Sleep(overlap)
		require.False(t, served(a, previous))
	})
}

func TestAReplicaIsNotReadyAndOpensNothingBeforeThePathIsSet(t *testing.T) {
	for _, a := range []*Authenticator{New(Options{}), replicaThatSaw(nil, "")} {
		require.Error(t, a.Ready(nil))
		require.False(t, served(a, webhookpath.Unset))
		require.False(t, served(a, webhookpath.Fixed))
	}
}

func TestAGuessablePathThatComesBackOpensNothingUnlessTheReleaseDoesToo(t *testing.T) {
	a := replicaThatSaw(nil, webhookpath.NewSecret(time.Now()), webhookpath.Fixed)
	require.False(t, served(a, webhookpath.Fixed))
	require.Equal(t, setSecretPath, decide(time.Now(), a.known).action, "a standby does not wait for the leader")

	released := configurationWith(webhookpath.Fixed)
	released.Labels = nil
	a.observe(await.Event[client.Object]{Type: await.Changed, Object: released})
	require.True(t, served(a, webhookpath.Fixed))
	a.observe(await.Event[client.Object]{Type: await.Changed, Object: configurationWith(webhookpath.Fixed)})
	require.Equal(t, maintainPath, decide(time.Now(), a.known).action, "the next upgrade has older replicas again")
}
