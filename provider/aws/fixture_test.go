package aws

import (
	"context"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/stretchr/testify/require"

	"github.com/sundown-dev/sundown/provider"
	"github.com/sundown-dev/sundown/provider/aws/awstest"
)

type method = func(context.Context, provider.Machine) (provider.State, error)

// A world has the real windows and rates on a simulated clock, which a socket would stop.
type world struct {
	*awstest.Cloud
	*Provider
	t *testing.T
}

func simulate(t *testing.T, story func(*testing.T, world)) {
	synctest.Test(t, func(t *testing.T) {
		w := world{Cloud: awstest.New(), t: t}
		w.restart()
		story(t, w)
		time.Sleep(provider.CallTimeout) // for batches whose callers have left
	})
}

func (w *world) restart() {
	keys := func(context.Context) (sdk.Credentials, error) {
		return sdk.Credentials{AccessKeyID: "testing", SecretAccessKey: "testing"}, nil
	}
	w.Provider = newProvider(sdk.Config{
		Region: awstest.Region, BaseEndpoint: new("http://127.0.0.1"), Credentials: sdk.CredentialsProviderFunc(keys), HTTPClient: inMemory{w.Cloud},
	}, Options{ClusterName: awstest.ClusterName})
}

type inMemory struct{ http.Handler }

func (m inMemory) Do(r *http.Request) (*http.Response, error) {
	recorder := httptest.NewRecorder()
	if r.Context().Err() == nil {
		m.ServeHTTP(recorder, r)
	}
	if err := r.Context().Err(); err != nil {
		return nil, err
	}
	return recorder.Result(), nil
}

func machineOf(i awstest.Instance) provider.Machine {
	return provider.Machine{Node: i.DNSName, ProviderID: i.ProviderID(), Seen: true}
}

func (w world) requireState(call method, machine provider.Machine, want provider.State) {
	w.t.Helper()
	got, err := call(w.t.Context(), machine)
	require.NoError(w.t, err)
	require.Equal(w.t, want, got)
}

func (w world) requireRefusal(call method, machine provider.Machine, cause string) {
	w.t.Helper()
	_, err := call(w.t.Context(), machine)
	require.ErrorContains(w.t, err, cause)
	require.True(w.t, provider.IsRefusal(err), "not a refusal: %v", err)
}

func (w world) requireFailure(call method, machine provider.Machine, cause string) {
	w.t.Helper()
	_, err := call(w.t.Context(), machine)
	require.ErrorContains(w.t, err, cause)
	require.False(w.t, provider.IsRefusal(err), "a refusal: %v", err)
}

func (w world) fleet(size int) []awstest.Instance {
	fleet := make([]awstest.Instance, size)
	for n := range fleet {
		fleet[n] = w.Launch()
	}
	return fleet
}

// callAll makes one call for each instance, spread over a time, and returns the errors by id.
func (w world) callAll(call method, fleet []awstest.Instance, over time.Duration) map[string]error {
	var calls sync.WaitGroup
	var mu sync.Mutex
	failed := map[string]error{}
	for _, instance := range fleet {
		calls.Go(func() {
			if _, err := call(w.t.Context(), machineOf(instance)); err != nil {
				mu.Lock()
				defer mu.Unlock()
				failed[instance.ID] = err
			}
		})
		time.Sleep(over / time.Duration(len(fleet)))
	}
	calls.Wait()
	return failed
}
