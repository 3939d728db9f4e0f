package main

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"os"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	registry "sigs.k8s.io/controller-runtime/pkg/metrics"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	webhookserver "sigs.k8s.io/controller-runtime/pkg/webhook"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/controllers/caches"
	"github.com/sundown-dev/sundown/controllers/metrics"
	"github.com/sundown-dev/sundown/controllers/policystatus"
	"github.com/sundown-dev/sundown/controllers/prerequisites"
	"github.com/sundown-dev/sundown/controllers/selfsigned"
	"github.com/sundown-dev/sundown/controllers/termination"
	"github.com/sundown-dev/sundown/webhook"
)

func run(ctx context.Context, f flags) error {
	config, configErr := loadConfig(f.kubeconfig)
	providers, err := f.providers.build(ctx, cmp.Or(config, &rest.Config{}))
	err = cmp.Or(err, configErr)
	if err != nil {
		return err
	}
	clientset, err := kubernetes.NewForConfig(config)
	if err != nil {
		return fmt.Errorf("create a client: %w", err)
	}
	if err := checkPrerequisites(ctx, clientset, f); err != nil {
		return err
	}
	var certificate selfsigned.Certificate
	var tlsOptions []func(*tls.Config)
	if f.selfSigned {
		tlsOptions = append(tlsOptions, certificate.Serve)
	}
	mgr, err := newManager(config, f, tlsOptions)
	if err == nil && f.selfSigned {
		err = certificate.Setup(mgr, f.namespace, f.webhookCertDir)
	}
	if err != nil {
		return fmt.Errorf("set up the manager: %w", err)
	}
	if err := caches.Register(ctx, mgr.GetCache()); err != nil {
		return err
	}
	shutdown := shutdown{signalled: ctx}
	ctx, cancel := shutdown.after(f.shutdownDelay)
	defer cancel()
	if err := errors.Join(
		serveWebhook(ctx, mgr, clientset, f, shutdown.closeConnections(&webhookserver.Admission{
			Handler: webhook.New(mgr.GetClient(), mgr.GetAPIReader(), f.namespace),
		})),
		termination.Setup(mgr, termination.Options{
			Client: clientset, Namespace: f.namespace, Providers: providers, Settle: f.settle, MaxSealed: f.maxSealed, Fallback: f.fallback,
			PlaceholderImage: f.placeholder,
		}),
		policystatus.Setup(mgr, providers),
		metrics.Register(registry.Registry),
		registry.Registry.Register(metrics.Nodes{Cached: mgr.GetClient(), Elected: mgr.Elected()}),
		registry.Registry.Register(metrics.Rolls{Cached: mgr.GetClient(), Elected: mgr.Elected()}),
		mgr.Add(caches.Shrinker{Cache: mgr.GetCache()}),
		mgr.AddHealthzCheck("ping", healthz.Ping),
		mgr.AddReadyzCheck("webhook", mgr.GetWebhookServer().StartedChecker()),
		mgr.AddReadyzCheck("caches", caches.Synced(mgr.GetCache())),
		mgr.AddReadyzCheck("running", shutdown.ready),
	); err != nil {
		return err
	}
	return mgr.Start(ctx)
}

// loadConfig never falls back on ~/.kube/config: a controller that removes nodes should not find a
// cluster by accident.
func loadConfig(path string) (*rest.Config, error) {
	config, err := rest.InClusterConfig()
	if path != "" || os.Getenv(clientcmd.RecommendedConfigPathEnvVar) != "" {
		rules := clientcmd.NewDefaultClientConfigLoadingRules()
		rules.ExplicitPath = path
		config, err = clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, nil).ClientConfig()
	}
	if err != nil {
		return nil, fmt.Errorf("find the cluster (see --kubeconfig): %w", err)
	}
	// No client-side rate limit: API Priority and Fairness does that on the server.
	config.QPS = -1
	config.UserAgent = "sundown"
	return config, nil
}

func checkPrerequisites(ctx context.Context, clientset kubernetes.Interface, f flags) error {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	permissions := prerequisites.ClusterPermissions()
	if f.leaderElect {
		permissions = append(permissions, prerequisites.LeasePermissions(f.namespace, v1alpha1.LeaseName)...)
	}
	var certificate error
	if f.selfSigned {
		permissions = append(permissions, prerequisites.SelfSignedPermissions(f.namespace, selfsigned.SecretName, selfsigned.WebhookName)...)
	} else {
		certificate = prerequisites.Certificate(f.webhookCertDir)
	}
	return errors.Join(
		certificate,
		prerequisites.CRD(ctx, clientset),
		prerequisites.Permissions(ctx, clientset, permissions),
	)
}

func newScheme() (*runtime.Scheme, error) {
	scheme := runtime.NewScheme()
	return scheme, errors.Join(clientgoscheme.AddToScheme(scheme), v1alpha1.AddToScheme(scheme))
}

func newManager(config *rest.Config, f flags, tlsOptions []func(*tls.Config)) (manager.Manager, error) {
	scheme, err := newScheme()
	if err != nil {
		return nil, err
	}
	return manager.New(config, manager.Options{
		Scheme:                  scheme,
		Cache:                   caches.Options(),
		Client:                  client.Options{FieldOwner: "sundown"},
		Metrics:                 metricsserver.Options{BindAddress: f.metricsAddress},
		HealthProbeBindAddress:  f.probeAddress,
		LeaderElection:          f.leaderElect,
		LeaderElectionID:        v1alpha1.LeaseName,
		LeaderElectionNamespace: f.namespace,
		// Safe because the process exits as soon as the manager stops.
		LeaderElectionReleaseOnCancel: true,
		WebhookServer: webhookserver.NewServer(webhookserver.Options{
			Host: f.webhookAddress.host, Port: f.webhookAddress.port, CertDir: f.webhookCertDir, ClientCAName: f.webhookClientCA,
			TLSOpts: tlsOptions,
		}),
	})
}
