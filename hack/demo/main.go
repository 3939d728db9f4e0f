package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/sundown-dev/sundown/hack/localcluster"
)

// waitTimeout bounds each wait, so that a broken demo says so instead of hanging.
const waitTimeout = 2 * time.Minute

func main() {
	keep := flag.Bool("keep", false, "leave the cluster running until Ctrl-C, and remove no node")
	flag.Parse()
	log.SetLogger(logr.Discard())
	klog.SetLogger(logr.Discard())

	if err := run(*keep); err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

func run(keep bool) (err error) {
	// The signals stay caught until the end, so that a second Ctrl-C cannot cut the clean-up short.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	// Survive SIGPIPE, so that a closed stdout cannot skip the clean-up. Do not stop on it either: sockets raise it too.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	cluster, err := localcluster.Start(ctx, localcluster.Options{Progress: os.Stderr})
	if err != nil {
		return unlessInterrupted(ctx, err)
	}
	defer func() { err = errors.Join(unlessInterrupted(ctx, err), cluster.Stop()) }()

	if err := setUp(ctx, cluster); err != nil {
		return err
	}
	fmt.Printf("%s runs the %d pods of %s/%s, whose PodDisruptionBudget allows one eviction at a time.\n\n", workers[0], replicas, namespace, app)
	if !keep {
		return runSteps(ctx, cluster)
	}
	printUsage(ctx, cluster)
	<-ctx.Done()
	return nil
}

// unlessInterrupted drops the error of a step that Ctrl-C cut short.
func unlessInterrupted(ctx context.Context, err error) error {
	select {
	case <-ctx.Done():
		return nil
	default:
		return err
	}
}

func printUsage(ctx context.Context, cluster *localcluster.Cluster) {
	cmd := cluster.Kubectl(ctx, "sundown")
	path := filepath.Dir(cmd.Path)
	for _, variable := range cmd.Environ() {
		if dirs, ok := strings.CutPrefix(variable, "PATH="); ok {
			path = filepath.SplitList(dirs)[0] + string(os.PathListSeparator) + path // the plugin's folder
		}
	}
	fmt.Printf(`In another terminal:

  export KUBECONFIG=%q PATH=%q:"$PATH"

  kubectl sundown status --watch
  kubectl get pods -n %s -o wide --watch
  kubectl sundown plan %[4]s     # changes nothing
  kubectl delete node %[4]s      # drain and remove it
  kubectl sundown cancel %[4]s   # put it back

Ctrl-C here stops the cluster and deletes it.
`, cluster.Kubeconfig, path, namespace, workers[0])
}
