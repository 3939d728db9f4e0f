// Demo removes a node from a throwaway local cluster with a real kubectl delete node, lets another leave by itself, and shows each step.
// With --keep it leaves the cluster running until Ctrl-C instead. It never reads or writes the user's kubeconfig.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/sundown-dev/sundown/hack/localcluster"
)

// patience bounds each wait, so that a broken demo says so instead of hanging.
const patience = 2 * time.Minute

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
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
	defer stop()

	cluster, err := localcluster.Start(ctx, localcluster.Options{Progress: os.Stderr})
	if err != nil {
		return unlessInterrupted(ctx, err)
	}
	defer func() { err = errors.Join(unlessInterrupted(ctx, err), cluster.Stop()) }()

	if err := setUp(ctx, cluster); err != nil {
		return err
	}
	fmt.Printf("%s runs the %d pods of %s/%s, whose budget spares one at a time.\n\n", workers[0], replicas, namespace, app)
	if !keep {
		return play(ctx, cluster)
	}
	invite(ctx, cluster)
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

func invite(ctx context.Context, cluster *localcluster.Cluster) {
	fmt.Printf(`In another terminal:

  export KUBECONFIG=%q PATH=%q:"$PATH"

  kubectl get nodes -L sundown.dev/phase,sundown.dev/blocked-by --watch
  kubectl get pods -n %s -o wide --watch
  kubectl delete node %[4]s --dry-run=server   # changes nothing
  kubectl delete node %[4]s                    # drain and remove it
  kubectl label node %[4]s sundown.dev/phase-  # cancel

Ctrl-C here stops the cluster and deletes it.
`, cluster.Kubeconfig, filepath.Dir(cluster.Kubectl(ctx).Path), namespace, workers[0])
}
