package httpapi_test

import (
	"context"
	"encoding/json"
	"encoding/pem"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sundown-dev/sundown/provider"
	"github.com/sundown-dev/sundown/provider/httpapi"
	"github.com/sundown-dev/sundown/provider/providertest"
)

const token = "open-sesame"

var worker = provider.Machine{Node: "worker", UID: "1", ProviderID: "metal://7"}

func file(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func serve(t *testing.T, handler http.HandlerFunc) (*httpapi.Provider, httpapi.Options) {
	t.Helper()
	server := httptest.NewTLSServer(handler)
	t.Cleanup(server.Close)
	ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	options := httpapi.Options{URL: server.URL + "/v1/", CAFile: file(t, string(ca)), TokenFile: file(t, token+"\n")}
	p, err := httpapi.New(options)
	require.NoError(t, err)
	return p, options
}

func TestConforms(t *testing.T) {
	providertest.Run(t, func(t *testing.T) providertest.Subject {
		var protected atomic.Bool
		var terminations atomic.Int32
		p, _ := serve(t, func(w http.ResponseWriter, r *http.Request) {
			if protected.Load() {
				http.Error(w, `{"message": "protected"}`, http.StatusConflict)
				return
			}
			if r.URL.Path == "/v1/terminate" {
				terminations.Store(1)
			}
			_ = json.NewEncoder(w).Encode(httpapi.Reply{State: []provider.State{provider.Running, provider.Gone}[terminations.Load()]})
		})
		return providertest.Subject{
			Provider: p, Machine: worker,
			Terminations: func() int { return int(terminations.Load()) }, Protect: func() { protected.Store(true) },
		}
	})
}

func TestACallCarriesTheMachineAndTheCurrentToken(t *testing.T) {
	seen := make(chan string, 1)
	p, options := serve(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		assert.JSONEq(t, `{"node":"worker","uid":"1","providerID":"metal://7","labels":{},"replace":false}`, string(body))
		seen <- r.Method + " " + r.URL.Path + " " + r.Header.Get("Authorization")
		_, _ = io.WriteString(w, `{"state":"running","more":1}`)
	})
	_, err := p.Check(t.Context(), worker)
	require.NoError(t, err)
	require.Equal(t, "POST /v1/status Bearer "+token, <-seen)

	require.NoError(t, os.WriteFile(options.TokenFile, []byte("rotated"), 0o600))
	_, err = p.Terminate(t.Context(), worker)
	require.NoError(t, err)
	require.Equal(t, "POST /v1/terminate Bearer rotated", <-seen)
}

func TestOnlyAConflictIsARefusal(t *testing.T) {
	for _, reply := range []struct {
		code       int
		body, want string
	}{
		{409, `{"message":"not with ` + token + `"}`, "not with [token]"},
		{409, "", "no reason"},
		{404, "", "404: Not Found"},
		{401, "bad token " + token, "401: bad token [token]"},
		{202, `{"state":"gone"}`, "202"},
		{307, "", "redirects are not followed"},
		{200, `{"state":"Gone"}`, `got: {"state":"Gone"}`},
		{200, "<html>", "got: <html>"},
		{200, `{"state":"gone"}` + strings.Repeat(" ", 1<<17), "more than 65536 bytes"},
	} {
		p, _ := serve(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Location", "/elsewhere")
			w.WriteHeader(reply.code)
			_, _ = io.WriteString(w, reply.body)
		})
		state, err := p.Terminate(t.Context(), worker)
		require.ErrorContains(t, err, reply.want)
		assert.Empty(t, state)
		assert.Equal(t, reply.code == http.StatusConflict, provider.IsRefusal(err), err)
	}
}

func TestAnUnknownCertificateIsNotTrusted(t *testing.T) {
	_, options := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("the call came through") })
	options.CAFile = ""
	p, err := httpapi.New(options)
	require.NoError(t, err)
	_, err = p.Status(t.Context(), worker)
	require.ErrorContains(t, err, "certificate")
}

func TestHangingTerminationsAreBoundedAndHoldUpNoStatus(t *testing.T) {
	arrived := make(chan struct{}, 65)
	p, _ := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if _, _ = io.Copy(io.Discard, r.Body); r.URL.Path == "/v1/terminate" {
			arrived <- struct{}{}
			<-r.Context().Done()
			return
		}
		_, _ = io.WriteString(w, `{"state":"running"}`)
	})
	var calls sync.WaitGroup
	t.Cleanup(calls.Wait)
	for range 64 {
		calls.Go(func() { _, _ = p.Terminate(t.Context(), worker) })
		<-arrived
	}
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	_, err := p.Terminate(ctx, worker)
	require.ErrorContains(t, err, "waiting behind other calls")
	_, err = p.Status(t.Context(), worker)
	require.NoError(t, err)
}

func TestBadOptionsAreNamedWithoutTheirSecrets(t *testing.T) {
	for want, options := range map[string]httpapi.Options{
		"a URL is needed":     {TokenFile: file(t, token)},
		"must look like":      {URL: "machines.test:8090"},
		"no user":             {URL: "https://me:" + token + "@machines.test"},
		"unencrypted":         {URL: "http://machines.test", TokenFile: file(t, token)},
		"no effect":           {URL: "http://machines.test", CAFile: file(t, "")},
		"no PEM":              {URL: "https://machines.test", CAFile: file(t, token)},
		"one word":            {URL: "http://127.0.0.1", TokenFile: file(t, token+"\nmore")},
		"read the token file": {URL: "http://[::1]", TokenFile: t.TempDir()},
	} {
		_, err := httpapi.New(options)
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), token)
	}
}
