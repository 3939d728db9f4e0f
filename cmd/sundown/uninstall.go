package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"strings"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sundown-dev/sundown/internal/uninstall"
)

// runUninstall is `sundown uninstall`, which `make undeploy` and the Helm chart run before they remove anything.
func runUninstall(ctx context.Context, args []string) error {
	set := flag.NewFlagSet("sundown uninstall", flag.ContinueOnError)
	kubeconfig := set.String("kubeconfig", "", kubeconfigUsage)
	timeout := set.Duration("timeout", 4*time.Minute, "how long to wait for removals that cannot be cancelled")
	var job client.ObjectKey
	set.Func("helm-job", "`NAMESPACE/NAME` of the Job that runs this; unless helm uninstall created it, do nothing", func(value string) error {
		if job.Namespace, job.Name, _ = strings.Cut(value, "/"); job.Namespace == "" || job.Name == "" {
			return errors.New("want NAMESPACE/NAME")
		}
		return nil
	})
	if err := set.Parse(args); err != nil {
		return err
	}
	if set.NArg() > 0 {
		return fmt.Errorf("unexpected argument %q; see --help", set.Arg(0))
	}
	config, err := loadConfig(*kubeconfig)
	if err != nil {
		return err
	}
	scheme, err := newScheme()
	if err != nil {
		return err
	}
	c, err := client.NewWithWatch(config, client.Options{Scheme: scheme})
	if err != nil {
		return fmt.Errorf("create a client: %w", err)
	}
	ctx, cancel := context.WithTimeout(ctx, *timeout)
	defer cancel()
	if job.Name != "" {
		byHelm, err := uninstall.StartedByHelm(ctx, c, job)
		if err != nil {
			return err
		}
		if !byHelm {
			_, err := fmt.Printf("nothing was removed: job %s was not created by helm uninstall; set uninstall.enabled=false to leave it out of the chart\n", job)
			return err
		}
	}
	return uninstall.Prepare(ctx, c, os.Stdout)
}
