package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	registry "sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/sundown-dev/sundown/controllers/prerequisites"
	"github.com/sundown-dev/sundown/internal/webhookauth"
	"github.com/sundown-dev/sundown/internal/webhookpath"
	"github.com/sundown-dev/sundown/webhook"
)

// serveWebhook registers the handler, behind authentication if the flags ask for it. That runs until ctx ends.
func serveWebhook(ctx context.Context, mgr manager.Manager, clientset kubernetes.Interface, f flags, handler http.Handler) error {
	authenticated := prometheus.GaugeOpts{Name: "sundown_webhook_authenticated", Help: "1 while only the API server can call this replica's webhook."}
	register := func(handler http.Handler) {
		mgr.GetWebhookServer().Register(webhook.Path, handler)
		webhookauth.Route(mgr.GetWebhookServer().WebhookMux())
	}
	if !f.authenticate {
		register(handler)
		return registry.Registry.Register(prometheus.NewGaugeFunc(authenticated, func() float64 { return oneIf(f.webhookClientCA != "") }))
	}

	live, err := client.NewWithWatch(mgr.GetConfig(), client.Options{Scheme: mgr.GetScheme(), Mapper: mgr.GetRESTMapper()})
	if err != nil {
		return fmt.Errorf("create a client for the webhook configuration: %w", err)
	}
	authenticator := webhookauth.New(webhookauth.Options{
		Client: live, Namespace: f.namespace, Lifetime: f.pathLifetime, Elected: mgr.Elected(),
		MissingPermissions: func(ctx context.Context) ([]string, error) {
			return prerequisites.Missing(ctx, clientset, prerequisites.WebhookPathPermissions(webhookpath.ConfigurationName))
		},
	})
	register(authenticator.Protect(handler))
	go authenticator.Run(ctx)
	return errors.Join(
		mgr.AddReadyzCheck("webhook-path", authenticator.Ready),
		registry.Registry.Register(prometheus.NewGaugeFunc(authenticated, func() float64 { return oneIf(f.webhookClientCA != "" || authenticator.Enforcing()) })))
}

func oneIf(yes bool) float64 {
	if yes {
		return 1
	}
	return 0
}
