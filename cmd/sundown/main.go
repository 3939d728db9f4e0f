// Command sundown is the controller, and serves the webhook.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"

	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"
	"sigs.k8s.io/controller-runtime/pkg/manager/signals"
)

func main() {
	f, err := parseFlags(os.Args[1:], os.Stderr)
	if errors.Is(err, flag.ErrHelp) {
		return
	}
	if err == nil {
		logger := zap.New(zap.UseFlagOptions(&f.zap))
		log.SetLogger(logger)
		klog.SetLogger(logger.WithName("client-go"))
		err = run(signals.SetupSignalHandler(), f)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "sundown:", err)
		os.Exit(1)
	}
}
