package programs

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"
)

// condaInstall tries each installer on PATH, fastest first.
func (f finder) condaInstall(ctx context.Context, name Name, lock *os.File) error {
	var failures []error
	for _, installer := range []string{"micromamba", "mamba", "conda"} {
		path, err := exec.LookPath(installer)
		if err != nil {
			continue
		}
		f.report("Installing %s with %s into %s", f.source(name).condaSpec(), installer, f.cache)
		if err = f.condaCreate(ctx, path, name, lock); err == nil {
			return nil
		}
		failures = append(failures, fmt.Errorf("%s: %w", installer, err))
		if ctx.Err() != nil {
			break
		}
	}
	if len(failures) == 0 {
		return errors.New("none of micromamba, mamba and conda is on PATH")
	}
	return errors.Join(failures...)
}

func (f finder) condaCreate(ctx context.Context, installer string, name Name, lock *os.File) error {
	// The marker goes first, in case clearing the rest is interrupted.
	for _, stale := range []string{f.condaMarker(name), f.condaPrefix(name)} {
		if err := os.RemoveAll(stale); err != nil {
			return err
		}
	}
	cmd := exec.CommandContext(ctx, installer, condaArgs(f.condaPrefix(name), f.source(name))...)
	// If we are killed, the installer keeps the lock for as long as it writes.
	cmd.ExtraFiles = []*os.File{lock}
	cmd.WaitDelay = time.Second
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%w%s", err, indentedTail(string(out)))
	}
	if !isExecutable(f.condaPath(name)) {
		return fmt.Errorf("it succeeded but left no %s", f.condaPath(name))
	}
	return os.WriteFile(f.condaMarker(name), nil, 0o644)
}

func condaArgs(prefix string, src source) []string {
	args := []string{"create", "--yes", "--prefix", prefix, "--override-channels", "--channel", "conda-forge", src.condaSpec()}
	return append(args, extraPackages[src.pkg]...)
}

// indentedTail keeps the end of an installer's output, where its reason is.
func indentedTail(output string) string {
	const keep, indent = 10, "\n    "
	lines := strings.FieldsFunc(output, func(r rune) bool { return r == '\n' || r == '\r' })
	if len(lines) == 0 {
		return ""
	}
	return indent + strings.Join(lines[max(0, len(lines)-keep):], indent)
}
