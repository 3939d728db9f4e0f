package e2e

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"

	"github.com/stretchr/testify/require"
)

// Running is a kubectl that runs in the background. It is killed when the test ends.
type Running struct {
	c              *Cluster
	cmd            *exec.Cmd
	stdout, stderr syncBuffer
	done           chan struct{}
}

// StartKubectl is [Cluster.Kubectl] without the wait.
func (c *Cluster) StartKubectl(args ...string) *Running {
	c.t.Helper()
	ctx, kill := context.WithCancel(c.ctx)
	c.t.Cleanup(kill)
	r := &Running{c: c, cmd: c.env.cluster.Kubectl(ctx, args...), done: make(chan struct{})}
	r.cmd.Stdout, r.cmd.Stderr = &r.stdout, &r.stderr
	require.NoError(c.t, r.cmd.Start())
	go func() {
		defer close(r.done)
		_ = r.cmd.Wait() // Result has the exit code
	}()
	c.t.Cleanup(func() {
		kill()
		<-r.done
		c.t.Logf("$ kubectl %s &\n%s", strings.Join(args, " "), r.output())
	})
	return r
}

// AwaitOutput waits until the standard output contains want.
func (r *Running) AwaitOutput(want string) {
	r.c.t.Helper()
	r.c.Poll(fmt.Sprintf("kubectl prints %q", want), func() error {
		if !strings.Contains(r.stdout.String(), want) {
			return fmt.Errorf("the output %q", r.output())
		}
		return nil
	})
}

// Signal sends kubectl a signal: os.Interrupt for Ctrl-C.
func (r *Running) Signal(signal os.Signal) {
	r.c.t.Helper()
	require.NoError(r.c.t, r.cmd.Process.Signal(signal))
}

// Result waits until kubectl exits.
func (r *Running) Result() Result {
	r.c.t.Helper()
	for w := r.c.startWait("kubectl exits"); ; {
		select {
		case <-r.done:
			return Result{Stdout: r.stdout.String(), Stderr: r.stderr.String(), ExitCode: r.cmd.ProcessState.ExitCode()}
		default:
			pause(w, r.done, r.output)
		}
	}
}

func (r *Running) output() string { return r.stdout.String() + r.stderr.String() }

// syncBuffer can be read while a process writes it.
type syncBuffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (t *syncBuffer) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.Write(p)
}

func (t *syncBuffer) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.String()
}
