package main

import (
	"context"
	"crypto/x509"
	"encoding/pem"
	"net"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sundown-dev/sundown/provider"
	"github.com/sundown-dev/sundown/provider/httpapi"
	"github.com/sundown-dev/sundown/provider/providertest"
)

var worker = provider.Machine{Node: "worker-1", UID: "1"}

// site is a folder with the server's files, which is also where its scripts run.
type site struct {
	t   *testing.T
	dir string
}

func (s site) write(name, content string) string {
	path := filepath.Join(s.dir, name)
	require.NoError(s.t, os.WriteFile(path, []byte(content), 0o700)) //nolint:gosec // Some are scripts.
	return path
}

func (s site) read(name string) string {
	content, _ := os.ReadFile(filepath.Join(s.dir, name)) //nolint:gosec // The test's own folder.
	return string(content)
}

func (s site) script(name, body string) string {
	return s.write(name, "#!/bin/sh\ncd \"$(dirname \"$0\")\"\n"+body+"\n")
}

// start serves with TLS and a token, and returns a client that has its own copy of the token.
func start(t *testing.T, command, status string) (site, *httpapi.Provider) {
	t.Helper()
	s := site{t, t.TempDir()}
	lender := httptest.NewTLSServer(nil)
	lender.Close()
	key, err := x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey)
	require.NoError(t, err)
	o := options{
		listen: "127.0.0.1:0", timeout: time.Minute, tokenFile: s.write("token", "secret"),
		certFile: s.write("cert", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: lender.Certificate().Raw}))),
		keyFile:  s.write("key", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}))),
		command:  []string{s.script("terminate", command), "{node}"},
	}
	if status != "" {
		o.statusCommand = s.script("status", status)
	}
	require.NoError(t, o.validate())
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", o.listen)
	require.NoError(t, err)
	served := make(chan error)
	go func() { served <- serve(t.Context(), listener, o) }()
	t.Cleanup(func() { assert.NoError(t, <-served) })
	client, err := httpapi.New(httpapi.Options{URL: "https://" + listener.Addr().String(), CAFile: o.certFile, TokenFile: s.write("mine", "secret")})
	require.NoError(t, err)
	return s, client
}

func awaitAnswer(t *testing.T, call func(context.Context, provider.Machine) (provider.State, error), machine provider.Machine, want string) {
	t.Helper()
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		state, err := call(t.Context(), machine)
		if err != nil {
			assert.ErrorContains(c, err, want)
		} else {
			assert.EqualValues(c, want, state)
		}
	}, time.Minute, 10*time.Millisecond)
}

func TestConforms(t *testing.T) {
	for name, status := range map[string]string{
		"by itself":             "",
		"with a status command": `if [ -e runs ]; then echo gone; elif [ -e protected ]; then echo refuse it is protected; else echo running; fi`,
	} {
		t.Run(name, func(t *testing.T) {
			providertest.Run(t, func(t *testing.T) providertest.Subject {
				s, client := start(t, "echo >> runs", status)
				subject := providertest.Subject{Provider: client, Machine: worker, Terminations: func() int { return strings.Count(s.read("runs"), "\n") }}
				if status != "" {
					subject.Protect = func() { s.write("protected", "") }
				}
				return subject
			})
		})
	}
}

func TestTheMachineIsTerminatingWhileTheCommandRuns(t *testing.T) {
	s, client := start(t, "until [ -e finish ]; do sleep 0.01; done", "")
	awaitAnswer(t, client.Terminate, worker, "terminating")
	awaitAnswer(t, client.Status, worker, "terminating")
	s.write("finish", "")
	awaitAnswer(t, client.Status, worker, "gone")
	awaitAnswer(t, client.Status, provider.Machine{Node: worker.Node, UID: "2"}, "running")
}

func TestAFailedCommandIsReportedAndRunAgain(t *testing.T) {
	s, client := start(t, "[ -e mended ] || { echo no BMC >&2; exit 1; }", "")
	awaitAnswer(t, client.Terminate, worker, "exit status 1: no BMC")
	s.write("mended", "")
	awaitAnswer(t, client.Terminate, worker, "gone")
}

func TestValuesArriveAsData(t *testing.T) {
	s, client := start(t, `printf '%s|' "$@" "$SUNDOWN_PROVIDER_ID" "$SUNDOWN_LABELS" "$SUNDOWN_REPLACE" > got`, "")
	machine := provider.Machine{Node: "worker-1", UID: "1", ProviderID: "-x $(echo y); *", Labels: map[string]string{"rack": "7"}, Replace: true}
	awaitAnswer(t, client.Terminate, machine, "gone")
	require.Equal(t, `worker-1|-x $(echo y); *|{"rack":"7"}|true|`, s.read("got"))
}

func TestBadCallsRunNothing(t *testing.T) {
	s, client := start(t, "echo >> runs", "")
	for _, machine := range []provider.Machine{{Node: "--all", UID: "1"}, {Node: "a b", UID: "1"}, {Node: "a"}, {Node: "a", UID: "1", ProviderID: "\n"}} {
		_, err := client.Terminate(t.Context(), machine)
		require.ErrorContains(t, err, "status 400")
	}
	s.write("token", "rotated")
	_, err := client.Terminate(t.Context(), worker)
	require.ErrorContains(t, err, "status 401")
	require.Empty(t, s.read("runs"))
}

func TestBadOptionsAreNamed(t *testing.T) {
	for want, edit := range map[string]func(*options){
		"could terminate machines": func(o *options) { o.listen = ":8090" },
		"name the command":         func(o *options) { o.command = nil },
		"go together":              func(o *options) { o.keyFile = "key" },
		"not found":                func(o *options) { o.statusCommand = "no-such-program" },
	} {
		o := options{listen: "127.0.0.1:0", command: []string{"true"}, timeout: time.Minute}
		edit(&o)
		assert.ErrorContains(t, o.validate(), want)
	}
}
