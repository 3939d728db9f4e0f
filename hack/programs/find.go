package programs

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
)

// Find returns the absolute path of each program, installing those that are
// missing. It reports slow steps to progress, which may be nil. An error names
// every program that could not be had, why each way failed, and what to install.
func Find(ctx context.Context, progress io.Writer, names ...Name) (map[Name]string, error) {
	dir, err := cacheDir()
	if err != nil {
		return nil, err
	}
	if progress == nil {
		progress = io.Discard
	}
	f := finder{cache: dir, platform: platform{runtime.GOOS, runtime.GOARCH}, client: http.DefaultClient, progress: progress}
	if f.kubernetes, err = parseKubernetesVersion(os.Getenv(versionVariable)); err != nil {
		return nil, err
	}
	return f.findAll(ctx, names...)
}

type finder struct {
	cache    string
	platform platform
	client   *http.Client
	progress io.Writer
	// kubernetes is the version that the user has chosen, if any.
	kubernetes string
}

func (f finder) findAll(ctx context.Context, names ...Name) (map[Name]string, error) {
	if err := checkKnown(names); err != nil {
		return nil, err
	}
	for _, name := range names {
		if _, err := exec.LookPath(string(name)); err != nil || f.pinned(name) {
			if err := f.checkInstallable(name); err != nil {
				return nil, err
			}
		}
	}
	paths := make(map[Name]string, len(names))
	var failures []error
	for _, name := range names {
		path, err := f.find(ctx, name)
		if ctx.Err() != nil {
			return nil, fmt.Errorf("getting %s: %w", name, ctx.Err())
		}
		paths[name] = path
		failures = append(failures, err)
	}
	if err := errors.Join(failures...); err != nil {
		return nil, err
	}
	return paths, nil
}

func (f finder) find(ctx context.Context, name Name) (string, error) {
	path, pathErr := f.onPath(ctx, name)
	if pathErr == nil {
		return path, nil
	}
	if path, ok := f.cached(name); ok {
		return path, nil
	}

	lock, err := f.lock(ctx, name)
	if err != nil {
		return "", fmt.Errorf("getting %s: %w; set %s to a folder that you can write to", name, err, cacheVariable)
	}
	defer lock.Close()
	// Whoever held the lock was probably installing the same thing.
	if path, ok := f.cached(name); ok {
		return path, nil
	}

	condaErr := f.condaInstall(ctx, name, lock)
	if condaErr == nil {
		return f.condaPath(name), nil
	}
	downloadErr := f.download(ctx, name)
	if downloadErr == nil {
		return f.releasePath(name), nil
	}
	src := f.source(name)
	return "", fmt.Errorf(`cannot get %s:
  PATH: %w
  conda-forge: %w
  official release: %w
Put %[1]s %[5]s on PATH, or install micromamba and try again. By hand:
  micromamba %[6]s
and add DIR/bin to PATH`,
		name, pathErr, condaErr, downloadErr, src.version, strings.Join(condaArgs("DIR", src), " "))
}

func (f finder) onPath(ctx context.Context, name Name) (string, error) {
	if f.pinned(name) {
		return "", errors.New("not searched, since " + versionVariable + " is set")
	}
	path, err := exec.LookPath(string(name))
	if err != nil {
		return "", errors.New("not found")
	}
	if name == Kubectl {
		if err := checkSkew(ctx, path); err != nil {
			return "", err
		}
	}
	return filepath.Abs(path)
}

func (f finder) report(format string, args ...any) {
	fmt.Fprintf(f.progress, format+"\n", args...)
}
