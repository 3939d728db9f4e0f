package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"time"

	"github.com/sundown-dev/sundown/provider"
	"github.com/sundown-dev/sundown/provider/httpapi"
)

type options struct {
	listen, certFile, keyFile, tokenFile string
	command                              []string
	statusCommand                        string
	timeout                              time.Duration
}

func main() {
	var o options
	flag.StringVar(&o.listen, "listen", "127.0.0.1:8090", "`address` to serve on; beyond loopback it needs TLS and a token")
	flag.StringVar(&o.certFile, "tls-cert-file", "", "PEM `file` of the serving certificate")
	flag.StringVar(&o.keyFile, "tls-key-file", "", "PEM `file` of its key")
	flag.StringVar(&o.tokenFile, "token-file", "", "`file` with the bearer token that callers need, read for each call")
	flag.StringVar(&o.statusCommand, "status-command", "", "`program` that prints running, terminating, gone, or \"refuse REASON\"")
	flag.DurationVar(&o.timeout, "timeout", 10*time.Minute, "how long the command may run")
	flag.Parse()
	o.command = flag.Args()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // A second signal does not wait for the commands.
	if err := run(ctx, o); err != nil {
		fmt.Fprintln(os.Stderr, "http-provider:", err)
		os.Exit(1)
	}
}

func (o options) validate() error {
	host, _, err := net.SplitHostPort(o.listen)
	switch {
	case err != nil:
		return fmt.Errorf("--listen: %w", err)
	case len(o.command) == 0:
		return errors.New("name the command that terminates a machine, as in: http-provider -- docker rm -f {node}")
	case o.timeout <= 0:
		return errors.New("--timeout must be positive")
	case (o.certFile == "") != (o.keyFile == ""):
		return errors.New("--tls-cert-file and --tls-key-file go together")
	case !httpapi.IsLoopback(host) && (o.certFile == "" || o.tokenFile == ""):
		return fmt.Errorf("whoever reaches %s could terminate machines; set --tls-cert-file, --tls-key-file and --token-file", o.listen)
	}
	for _, program := range []string{o.command[0], o.statusCommand} {
		if _, err := exec.LookPath(program); program != "" && err != nil {
			return err
		}
	}
	_, err = httpapi.ReadToken(o.tokenFile)
	return err
}

func run(ctx context.Context, o options) error {
	if err := o.validate(); err != nil {
		return err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", o.listen)
	if err != nil {
		return err
	}
	return serve(ctx, listener, o)
}

// serve returns once the context has ended, and the commands that had begun have too.
func serve(ctx context.Context, listener net.Listener, o options) error {
	m := &machines{options: o, jobs: map[string]job{}}
	server := &http.Server{Handler: newHandler(m), ReadTimeout: provider.CallTimeout, IdleTimeout: time.Minute}
	failed := make(chan error, 1)
	go func() {
		if o.certFile != "" {
			failed <- server.ServeTLS(listener, o.certFile, o.keyFile)
		} else {
			failed <- server.Serve(listener)
		}
	}()
	slog.Info("serving", "address", listener.Addr())
	defer m.running.Wait()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
		return server.Shutdown(context.WithoutCancel(ctx))
	}
}
