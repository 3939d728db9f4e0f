package localcluster

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
)

// ErrNoCommit says that the checkout lacks a commit, and cannot fetch it.
var ErrNoCommit = errors.New("the commit is not in this checkout")

// Release is an earlier Sundown.
type Release struct {
	// Config is its kustomization config/default, for [Cluster.Apply].
	Config string
	// Chart is its Helm chart.
	Chart   string
	program string
}

// BuildRelease builds the controller of a commit, unless .cache has it already. A shallow clone fetches the commit.
func (c *Cluster) BuildRelease(ctx context.Context, commit string) (Release, error) {
	// In the checkout's own mode, so that Go has compiled the dependencies already.
	name := fmt.Sprintf("%.12s-%s-%s-race-%t", commit, runtime.GOOS, runtime.GOARCH, c.options.Race)
	dir := filepath.Join(c.root, ".cache", "releases", name)
	release := Release{Config: filepath.Join(dir, "config", "default"), Chart: filepath.Join(dir, "charts", "sundown"), program: filepath.Join(dir, "sundown")}
	if _, err := os.Stat(release.program); err == nil {
		return release, nil
	}
	c.progress("Building sundown at " + commit)
	if err := c.fetch(ctx, commit); err != nil {
		return Release{}, fmt.Errorf("%w: %w; run git fetch origin %s", ErrNoCommit, err, commit)
	}
	if err := os.MkdirAll(filepath.Dir(dir), 0o755); err != nil {
		return Release{}, err
	}
	staging, err := c.tempDir(filepath.Dir(dir))
	if err != nil {
		return Release{}, err
	}
	source, err := c.tempDir(c.Dir)
	if err != nil {
		return Release{}, err
	}
	archive := filepath.Join(source, "source.tar")
	for _, step := range [][]string{
		{"git", "archive", "--output=" + archive, commit},
		{"tar", "-xf", archive, "-C", source},
		{"tar", "-xf", archive, "-C", staging, "config", "charts"},
		{"go", "build", "-C", source, "-buildvcs=false", fmt.Sprintf("-race=%t", c.options.Race), "-o", filepath.Join(staging, "sundown"), "./cmd/sundown"},
	} {
		if _, err := c.inCheckout(ctx, step...); err != nil {
			return Release{}, err
		}
	}
	// Another process may have been first.
	if err := os.Rename(staging, dir); err != nil && !errors.Is(err, os.ErrExist) {
		return Release{}, err
	}
	return release, nil
}

// LaunchRelease is [Cluster.LaunchController] for the release's program.
func (c *Cluster) LaunchRelease(ctx context.Context, release Release, flags ...string) (*Controller, error) {
	return c.launch(ctx, release.program, flags)
}

func (c *Cluster) fetch(ctx context.Context, commit string) error {
	if _, err := c.inCheckout(ctx, "git", "cat-file", "-e", commit+"^{commit}"); err == nil {
		return nil
	}
	shallow, err := c.inCheckout(ctx, "git", "rev-parse", "--is-shallow-repository")
	if err != nil {
		return err
	}
	fetch := []string{"git", "fetch", "--no-tags", "origin", commit}
	if shallow == "true" { // a depth would make a full clone shallow
		fetch = append(fetch, "--depth=1")
	}
	_, err = c.inCheckout(ctx, fetch...)
	return err
}

func (c *Cluster) inCheckout(ctx context.Context, command ...string) (string, error) {
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Dir, cmd.Env = c.root, append(os.Environ(), "GIT_TERMINAL_PROMPT=0", "GOWORK=off")
	output, err := cmd.CombinedOutput()
	if output = bytes.TrimSpace(output); err != nil {
		return "", fmt.Errorf("%s: %w: %s", strings.Join(command, " "), err, output)
	}
	return string(output), nil
}
