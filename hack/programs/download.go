package programs

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path"
	"strings"
	"time"
)

const (
	downloadTimeout = 15 * time.Minute
	maxChecksumSize = 1 << 20
	maxProgramSize  = 512 << 20
)

// download installs a program's official build. Nothing is unpacked or written
// before its checksum has matched.
func (f finder) download(ctx context.Context, name Name) error {
	src := f.source(name)
	if src.release == nil {
		return errors.New("there is none")
	}
	a, err := src.release(name, src.version, f.platform)
	if err != nil {
		return err
	}
	f.report("Downloading %s", a.url)
	content, err := f.fetchVerified(ctx, a)
	if err != nil {
		return err
	}
	if a.member != "" {
		if content, err = extract(content, a.member); err != nil {
			return fmt.Errorf("unpacking %s: %w", a.url, err)
		}
	}
	return writeProgram(f.releasePath(name), content)
}

func (f finder) fetchVerified(ctx context.Context, a asset) ([]byte, error) {
	list, err := f.fetch(ctx, a.checksums, maxChecksumSize)
	if err != nil {
		return nil, err
	}
	want, ok := checksumOf(path.Base(a.url), string(list))
	if !ok {
		return nil, fmt.Errorf("%s has no SHA-256 checksum for %s", a.checksums, path.Base(a.url))
	}
	content, err := f.fetch(ctx, a.url, maxProgramSize)
	if err != nil {
		return nil, err
	}
	if got := sha256.Sum256(content); !bytes.Equal(got[:], want) {
		return nil, fmt.Errorf("%s has checksum %x, but %x is published", a.url, got, want)
	}
	return content, nil
}

func (f finder) fetch(ctx context.Context, url string, limit int64) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, downloadTimeout)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	resp, err := f.client.Do(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s answered %s", url, resp.Status)
	}
	content, err := readAtMost(resp.Body, limit)
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", url, err)
	}
	return content, nil
}

func readAtMost(r io.Reader, limit int64) ([]byte, error) {
	content, err := io.ReadAll(io.LimitReader(r, limit+1))
	if int64(len(content)) > limit {
		return nil, fmt.Errorf("larger than %d bytes", limit)
	}
	return content, err
}

// checksumOf finds file's digest in a bare digest or in sha256sum's output.
func checksumOf(file, list string) ([]byte, bool) {
	for line := range strings.Lines(list) {
		fields := strings.Fields(line)
		if len(fields) == 1 || len(fields) == 2 && path.Base(strings.TrimPrefix(fields[1], "*")) == file {
			if digest, err := hex.DecodeString(fields[0]); err == nil && len(digest) == sha256.Size {
				return digest, true
			}
		}
	}
	return nil, false
}

// writeProgram makes dest appear whole or not at all. The caller holds the lock.
func writeProgram(dest string, content []byte) error {
	file, err := os.OpenFile(dest+".partial", os.O_CREATE|os.O_WRONLY|os.O_TRUNC, 0o755)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), dest)
}
