package localcluster

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
)

// built holds the folders that this process has already brought up to date.
var built sync.Map

// build compiles Sundown's programs in the background.
type build struct {
	bin    string // holds the programs once done is closed
	cancel context.CancelFunc
	done   chan struct{}
	err    error
}

func startBuild(root, scratch string, race bool) *build {
	mode, flags := "plain", []string(nil)
	if race {
		mode, flags = "race", []string{"-race"}
	}
	ctx, cancel := context.WithCancel(context.Background())
	b := &build{bin: filepath.Join(root, ".cache", "build", mode, "bin"), cancel: cancel, done: make(chan struct{})}
	go func() {
		defer close(b.done)
		b.err = b.run(ctx, root, scratch, flags)
	}()
	return b
}

func (b *build) run(ctx context.Context, root, scratch string, flags []string) (err error) {
	dir := filepath.Dir(b.bin)
	staging := filepath.Join(dir, "staging")
	if err := errors.Join(os.MkdirAll(b.bin, 0o755), os.MkdirAll(staging, 0o755)); err != nil {
		return err
	}
	lock, err := os.Create(filepath.Join(dir, "lock"))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, lock.Close()) }()
	if err := await(ctx, "another build to finish", func(context.Context) error {
		return syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
	}); err != nil {
		return err
	}
	if _, ok := built.Load(b.bin); ok {
		return nil
	}

	// With version stamps, every commit would link again.
	args := append([]string{"build", "-buildvcs=false", "-o", staging}, flags...)
	cmd := exec.Command("go", append(args, "./cmd/...")...)
	// A killed build leaves its work folder behind; Stop removes it from here.
	cmd.Dir, cmd.Env = root, append(os.Environ(), "GOTMPDIR="+scratch)
	p, err := startProcess("go build", filepath.Join(scratch, "build.log"), cmd)
	if err != nil {
		return err
	}
	defer context.AfterFunc(ctx, p.kill)()
	if <-p.done; p.err != nil {
		return p.exitError()
	}
	if err := publish(staging, b.bin); err != nil {
		return err
	}
	built.Store(b.bin, true)
	return nil
}

// publish moves programs into place by rename. Go may write them in pieces, and
// another process may be about to run them.
func publish(staging, bin string) error {
	entries, err := os.ReadDir(staging)
	if err != nil {
		return err
	}
	next := filepath.Join(bin, ".next")
	for _, entry := range entries {
		// A rename onto another link to the same file leaves the source in place.
		if err := os.Remove(next); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		if err := os.Link(filepath.Join(staging, entry.Name()), next); err != nil {
			return err
		}
		if err := os.Rename(next, filepath.Join(bin, entry.Name())); err != nil {
			return err
		}
	}
	return nil
}

func (b *build) finished() bool {
	select {
	case <-b.done:
		return true
	default:
		return false
	}
}

func (b *build) wait(ctx context.Context) error {
	select {
	case <-b.done:
		return b.err
	case <-ctx.Done():
		return fmt.Errorf("waiting for go build ./cmd/...: %w", context.Cause(ctx))
	}
}

func (b *build) stop() error {
	b.cancel()
	<-b.done
	return nil
}
