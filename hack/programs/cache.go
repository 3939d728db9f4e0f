package programs

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"time"
)

const (
	cacheVariable = "SUNDOWN_CACHE"
	lockRetry     = 50 * time.Millisecond
)

func cacheDir() (string, error) {
	dir := os.Getenv(cacheVariable)
	if filepath.IsAbs(dir) {
		return dir, nil
	}
	if dir == "" {
		dir = ".cache"
	}
	// Relative to the root, because each package's tests run in their own folder.
	root, err := Root()
	if err != nil {
		return "", err
	}
	return filepath.Join(root, dir), nil
}

// packageDir names the platform, because a checkout may be mounted into a container.
func (f finder) packageDir(name Name) string {
	src := f.source(name)
	return filepath.Join(f.cache, f.platform.String(), src.pkg+"-"+src.version)
}

func (f finder) condaPrefix(name Name) string {
	return filepath.Join(f.packageDir(name), "conda")
}

func (f finder) condaPath(name Name) string {
	return filepath.Join(f.condaPrefix(name), "bin", string(name))
}

// condaMarker is written last. A conda prefix holds its own path, so unlike a
// download it cannot be built elsewhere and renamed into place.
func (f finder) condaMarker(name Name) string {
	return filepath.Join(f.condaPrefix(name), ".complete")
}

func (f finder) releasePath(name Name) string {
	return filepath.Join(f.packageDir(name), string(name))
}

func (f finder) cached(name Name) (string, bool) {
	if _, err := os.Stat(f.condaMarker(name)); err == nil && isExecutable(f.condaPath(name)) {
		return f.condaPath(name), true
	}
	return f.releasePath(name), isExecutable(f.releasePath(name))
}

func isExecutable(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0
}

// lock takes the right to install name's package, until the file is closed. The
// kernel releases it if we are killed, so there are no stale locks.
func (f finder) lock(ctx context.Context, name Name) (*os.File, error) {
	if err := os.MkdirAll(f.packageDir(name), 0o755); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(filepath.Join(f.packageDir(name), "lock"), os.O_CREATE|os.O_RDWR, 0o644)
	if err != nil {
		return nil, err
	}
	// A blocking flock could not be cancelled.
	for first := true; ; first = false {
		err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
		if err == nil {
			return file, nil
		}
		if !errors.Is(err, syscall.EWOULDBLOCK) {
			return nil, errors.Join(fmt.Errorf("locking %s: %w", file.Name(), err), file.Close())
		}
		if first {
			f.report("Waiting for another process to install %s", name)
		}
		select {
		case <-ctx.Done():
			return nil, errors.Join(ctx.Err(), file.Close())
		case <-time.After(lockRetry):
		}
	}
}
