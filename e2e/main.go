package e2e

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"testing"

	"github.com/go-logr/logr"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

// parallelism is not tied to the number of cores, because the tests mostly wait.
const parallelism = "8"

// suite is what all tests share.
type suite struct {
	// ctx ends on Ctrl-C, which fails the running tests, so that the cluster is still stopped in good order.
	ctx     context.Context
	backend backend
	// env is the backend if that is a local cluster, and nil on kind.
	env     *environment
	journal *journal
}

// shared is nil under -short.
var shared *suite

// Main starts the cluster and the controller, runs the tests, and returns the exit code. Call it from TestMain.
func Main(m *testing.M) int {
	flag.Parse()
	if testing.Short() {
		return m.Run()
	}
	code, err := run(m)
	if err != nil {
		fmt.Fprintln(os.Stderr, "e2e:", err)
		return 1
	}
	return code
}

func run(m *testing.M) (code int, err error) {
	if err := defaultFlag("test.parallel", parallelism); err != nil {
		return 0, err
	}
	// The harness's own informers would otherwise complain whenever a test restarts the API server.
	log.SetLogger(logr.Discard())
	klog.SetLogger(logr.Discard())

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()

	backend, err := startBackend(ctx)
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, backend.stop()) }()

	journal, err := startJournal(ctx, backend.config(), backend.client().Scheme())
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, journal.stop()) }()

	env, _ := backend.(*environment)
	shared = &suite{ctx: ctx, backend: backend, env: env, journal: journal}
	return m.Run(), nil
}

// defaultFlag sets a flag unless the command line did.
func defaultFlag(name, value string) error {
	given := false
	flag.Visit(func(f *flag.Flag) { given = given || f.Name == name })
	if given {
		return nil
	}
	return flag.Set(name, value)
}
