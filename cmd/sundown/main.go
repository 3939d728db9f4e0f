package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"

	"github.com/go-logr/logr"
	_ "golang.org/x/crypto/x509roots/fallback" // The image has no CA files.
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"
	"sigs.k8s.io/controller-runtime/pkg/manager/signals"

	"github.com/sundown-dev/sundown/internal/version"
)

func main() {
	if err := dispatch(signals.SetupSignalHandler(), os.Args[1:]); err != nil && !errors.Is(err, flag.ErrHelp) {
		fmt.Fprintln(os.Stderr, "sundown:", err)
		os.Exit(1)
	}
}

func dispatch(ctx context.Context, args []string) error {
	if len(args) > 0 && args[0] == "uninstall" {
		log.SetLogger(logr.Discard())
		return runUninstall(ctx, args[1:])
	}
	f, err := parseFlags(args, os.Stderr)
	if err != nil {
		return err
	}
	if f.version {
		_, err := fmt.Println("sundown", version.String())
		return err
	}
	logger := zap.New(zap.UseFlagOptions(&f.zap))
	log.SetLogger(logger)
	klog.SetLogger(logger.WithName("client-go"))
	logger.Info("starting", "version", version.String())
	return run(ctx, f)
}
