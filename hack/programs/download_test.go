package programs

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const (
	kubectlURL = "/release/v1.34.3/bin/linux/amd64/kubectl"
	etcdMember = "etcd-v3.4.16-linux-amd64/etcd"
)

func digest(content string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(content))) }

// publishEtcd serves an archive in which each regular file holds its own name.
func (m *machine) publishEtcd(entries ...tar.Header) {
	var archive bytes.Buffer
	zipped := gzip.NewWriter(&archive)
	w := tar.NewWriter(zipped)
	for _, entry := range entries {
		if entry.Linkname == "" {
			entry.Size = int64(len(entry.Name))
		}
		require.NoError(m.t, w.WriteHeader(&entry))
		_, err := io.WriteString(w, entry.Name[:entry.Size])
		require.NoError(m.t, err)
	}
	require.NoError(m.t, w.Close())
	require.NoError(m.t, zipped.Close())

	const base, file = "/etcd-io/etcd/releases/download/v3.4.16/", "etcd-v3.4.16-linux-amd64.tar.gz"
	m.publish(base+file, archive.String())
	m.publish(base+"SHA256SUMS", digest("other")+"  other.zip\n"+digest(archive.String())+"  "+file+"\n")
}

func TestDownloadIsVerifiedAndCached(t *testing.T) {
	m := newMachine(t)
	m.publish(kubectlURL, "program")
	m.publish(kubectlURL+".sha256", digest("program"))

	path := m.mustFind(Kubectl)
	require.Equal(t, "program", read(t, path))

	offline := newMachine(t)
	offline.cache = m.cache
	require.Equal(t, path, offline.mustFind(Kubectl))
}

func TestBadDownloadIsRefused(t *testing.T) {
	whole := func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "program") }
	truncated := func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Length", "100")
		whole(w, r)
	}
	for name, test := range map[string]struct {
		checksum string
		serve    http.HandlerFunc
		want     string
	}{
		"wrong checksum": {digest("other"), whole, digest("other") + " is published"},
		"no checksum":    {"<html>", whole, "has no SHA-256 checksum for kubectl"},
		"huge checksum":  {strings.Repeat("0", maxChecksumSize+1), whole, "larger than"},
		"truncated":      {digest("program"), truncated, "unexpected EOF"},
		"missing":        {digest("program"), http.NotFound, "kubectl answered 404"},
	} {
		t.Run(name, func(t *testing.T) {
			m := newMachine(t)
			m.publish(kubectlURL+".sha256", test.checksum)
			m.releases.HandleFunc(kubectlURL, test.serve)
			m.mustFail(Kubectl, test.want)
		})
	}
}

func TestOnlyTheProgramLeavesAnArchive(t *testing.T) {
	m := newMachine(t)
	absolute := filepath.Join(t.TempDir(), "etcd")
	m.publishEtcd(tar.Header{Name: "../etcd"}, tar.Header{Name: absolute}, tar.Header{Name: etcdMember})

	require.Equal(t, etcdMember, read(t, m.mustFind(Etcd)))
	require.NoFileExists(t, absolute)
	require.NoFileExists(t, filepath.Join(m.packageDir(Etcd), "../etcd"))
}

func TestALinkIsNotTheProgram(t *testing.T) {
	m := newMachine(t)
	m.publishEtcd(tar.Header{Name: etcdMember, Typeflag: tar.TypeSymlink, Linkname: m.script("other", "")})
	m.mustFail(Etcd, "no regular file "+etcdMember)
}
