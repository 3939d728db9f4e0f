package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/signal"
	"sync/atomic"
	"syscall"
	"time"
)

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "workload:", err)
		os.Exit(1)
	}
}

func run() error {
	if len(os.Args) > 2 {
		return post(os.Args[1], os.Args[2:])
	}
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()

	if url := os.Getenv("PROBE"); url != "" {
		go probe(ctx, url)
	}
	var hooked atomic.Bool
	mux := http.NewServeMux()
	mux.HandleFunc("/ready", func(http.ResponseWriter, *http.Request) {})
	mux.HandleFunc("/prestop", func(http.ResponseWriter, *http.Request) { hooked.Store(true) })
	server := &http.Server{Addr: ":8080", Handler: mux, ReadTimeout: time.Minute}
	failed := make(chan error, 1)
	go func() { failed <- server.ListenAndServe() }()

	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	message := "SIGTERM"
	if hooked.Load() {
		message = "preStop, then SIGTERM"
	}
	err := os.WriteFile("/dev/termination-log", []byte(message), 0o600)
	// A Job would take a clean exit for work that is done.
	if err == nil && os.Getenv("UNFINISHED") != "" {
		return errors.New("stopped before the work was done")
	}
	return err
}
