package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"net"
	"strconv"
	"time"

	"go.uber.org/zap/zapcore"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/internal/placeholder"
	"github.com/sundown-dev/sundown/internal/webhookauth"
)

const kubeconfigUsage = "path of a kubeconfig; by default $KUBECONFIG, else the pod's service account"

type flags struct {
	version         bool
	selfSigned      bool
	authenticate    bool
	pathLifetime    time.Duration
	shutdownDelay   time.Duration
	kubeconfig      string
	namespace       string
	leaderElect     bool
	webhookAddress  address
	webhookCertDir  string
	webhookClientCA string
	metricsAddress  string
	probeAddress    string
	settle          time.Duration
	maxSealed       int
	fallback        time.Duration
	placeholder     string
	providers       providerFlags
	zap             zap.Options
}

// parseFlags writes only what --help asks for to help.
func parseFlags(args []string, help io.Writer) (flags, error) {
	f := flags{webhookAddress: address{port: 9443}, zap: zap.Options{StacktraceLevel: zapcore.PanicLevel}}
	set := flag.NewFlagSet("sundown", flag.ContinueOnError)
	set.SetOutput(io.Discard)
	set.StringVar(&f.kubeconfig, "kubeconfig", "", kubeconfigUsage)
	set.StringVar(&f.namespace, "namespace", v1alpha1.DefaultNamespace, "namespace that Sundown runs in")
	set.BoolVar(&f.leaderElect, "leader-elect", true, "elect one replica to write; turn off only for a single replica")
	set.Var(&f.webhookAddress, "webhook-bind-address", "`address` of the webhook")
	set.StringVar(&f.webhookCertDir, "webhook-cert-dir", "/etc/sundown/tls", "folder with the webhook's tls.crt and tls.key, which may be replaced while it runs")
	set.StringVar(&f.webhookClientCA, "webhook-client-ca", "", "name of a CA file in --webhook-cert-dir; if set, callers need a client certificate from it")
	set.BoolVar(&f.selfSigned, "webhook-self-signed", false, "issue and renew the webhook's certificate, in the Secret sundown-webhook-tls")
	set.BoolVar(&f.authenticate, webhookauth.Flag, false, "answer only the API server, by a secret path that is kept in the webhook configuration")
	set.DurationVar(&f.pathLifetime, "webhook-path-lifetime", time.Hour, "how often the secret path is replaced")
	set.DurationVar(&f.shutdownDelay, "shutdown-delay", 0, "how long to keep serving after SIGTERM, while the Service stops sending requests")
	set.BoolVar(&f.version, "version", false, "print the version")
	set.StringVar(&f.metricsAddress, "metrics-bind-address", ":8080", "address of /metrics, or 0 for none")
	set.StringVar(&f.probeAddress, "health-probe-bind-address", ":8081", "address of /healthz and /readyz")
	set.DurationVar(&f.settle, "settle", 250*time.Millisecond, "how long to give the API servers to enforce a new seal")
	set.IntVar(&f.maxSealed, "max-sealed", 5000, "how many nodes may be sealed before the next empty node has to wait")
	set.DurationVar(&f.fallback, "fallback-interval", 10*time.Minute, "how long to wait for a watch event before trying again without one")
	set.StringVar(&f.placeholder, "placeholder-image", placeholder.DefaultImage, "`image` of the pods that reserve room; the admission policy sundown-placeholders must name it too")
	f.providers.bind(set)
	f.zap.BindFlags(set)

	err := set.Parse(args)
	switch {
	case errors.Is(err, flag.ErrHelp):
		set.SetOutput(help)
		set.Usage()
	case err != nil:
		err = fmt.Errorf("%w; see --help", err)
	case set.NArg() > 0:
		err = fmt.Errorf("unexpected argument %q; see --help", set.Arg(0))
	case f.settle < 0:
		err = fmt.Errorf("--settle is %s, and cannot be negative", f.settle)
	case f.pathLifetime < 2*time.Second:
		err = fmt.Errorf("--webhook-path-lifetime is %s, and must be at least 2s", f.pathLifetime)
	case f.maxSealed < 1:
		err = fmt.Errorf("--max-sealed is %d, and must be at least 1", f.maxSealed)
	case f.fallback < time.Second:
		err = fmt.Errorf("--fallback-interval is %s, and must be at least 1s", f.fallback)
	}
	return f, err
}

// address is a host and port, which controller-runtime's webhook server wants apart.
type address struct {
	host string
	port int
}

func (a *address) String() string { return net.JoinHostPort(a.host, strconv.Itoa(a.port)) }

func (a *address) Set(value string) error {
	host, port, err := net.SplitHostPort(value)
	number, _ := strconv.Atoi(port)
	if err != nil || number < 1 || number > 65535 {
		return errors.New("want HOST:PORT, such as :9443")
	}
	a.host, a.port = host, number
	return nil
}
