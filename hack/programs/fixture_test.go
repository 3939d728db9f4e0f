package programs

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// A machine has an empty PATH, an empty cache, and a loopback server in place of every host.
type machine struct {
	finder
	t        *testing.T
	bin      string
	releases *http.ServeMux
}

func newMachine(t *testing.T) *machine {
	m := &machine{t: t, bin: t.TempDir(), releases: http.NewServeMux()}
	t.Setenv("PATH", m.bin)
	server := httptest.NewServer(m.releases)
	t.Cleanup(server.Close)
	m.finder = finder{
		cache:    filepath.Join(t.TempDir(), "cache"),
		platform: platform{"linux", "amd64"},
		client:   &http.Client{Transport: loopback{server}},
		progress: io.Discard,
	}
	return m
}

type loopback struct{ server *httptest.Server }

func (l loopback) RoundTrip(req *http.Request) (*http.Response, error) {
	req = req.Clone(req.Context())
	req.URL.Scheme, req.URL.Host = "http", l.server.Listener.Addr().String()
	return l.server.Client().Transport.RoundTrip(req)
}

// script puts a shell script on the machine's PATH.
func (m *machine) script(name, body string) string {
	path := filepath.Join(m.bin, name)
	require.NoError(m.t, os.WriteFile(path, []byte("#!/bin/sh\nPATH=/usr/bin:/bin\n"+body+"\n"), 0o755))
	return path
}

func (m *machine) publish(path, content string) {
	m.releases.HandleFunc(path, func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, content) })
}

func (m *machine) mustFind(name Name) string {
	m.t.Helper()
	paths, err := m.findAll(m.t.Context(), name)
	require.NoError(m.t, err)
	require.True(m.t, isExecutable(paths[name]), "%s is not executable", paths[name])
	return paths[name]
}

func (m *machine) mustFail(name Name, reason string) {
	m.t.Helper()
	_, err := m.findAll(m.t.Context(), name)
	require.ErrorContains(m.t, err, reason)
	_, ok := m.cached(name)
	require.False(m.t, ok, "a failed install is in the cache")
}

func read(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(content)
}
