package selfsigned

import (
	"context"
	"crypto/tls"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/open-policy-agent/cert-controller/pkg/rotator"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/sundown-dev/sundown/await"
)

// The names in config/selfsigned.
const (
	SecretName  = "sundown-webhook-tls"
	WebhookName = "sundown"
	serviceName = "sundown-webhook"
)

// retryEvery is the wait before the Secret is watched again after a 401 or a 403.
const retryEvery = 5 * time.Second

// Certificate is the one in the Secret. Its zero value has none yet.
type Certificate struct {
	current atomic.Pointer[tls.Certificate]
	source  await.Source[*corev1.Secret]
}

// Serve is an option for the webhook server.
func (c *Certificate) Serve(config *tls.Config) {
	config.GetCertificate = func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
		if certificate := c.current.Load(); certificate != nil {
			return certificate, nil
		}
		return nil, fmt.Errorf("secret %s holds no certificate yet", SecretName)
	}
}

// Setup has every replica renew and follow the certificate. mountDir is where the Secret is mounted,
// which cert-controller insists on seeing.
func (c *Certificate) Setup(mgr manager.Manager, namespace, mountDir string) error {
	watcher, err := client.NewWithWatch(mgr.GetConfig(), client.Options{Scheme: mgr.GetScheme(), Mapper: mgr.GetRESTMapper()})
	if err != nil {
		return fmt.Errorf("create a client for secret %s: %w", SecretName, err)
	}
	c.source = await.Objects[*corev1.Secret](watcher, &corev1.SecretList{}, client.InNamespace(namespace), client.MatchingFields{metav1.ObjectNameField: SecretName})
	if err := mgr.Add(c); err != nil {
		return err
	}
	return rotator.AddRotator(mgr, &rotator.CertRotator{
		SecretKey:      types.NamespacedName{Namespace: namespace, Name: SecretName},
		CertDir:        mountDir,
		CAName:         "sundown-ca",
		CAOrganization: "sundown",
		DNSName:        serviceName + "." + namespace + ".svc",
		Webhooks:       []rotator.WebhookInfo{{Name: WebhookName, Type: rotator.Validating}},
		FieldOwner:     "sundown",
		IsReady:        make(chan struct{}),
	})
}

// NeedLeaderElection is false, since every replica serves.
func (c *Certificate) NeedLeaderElection() bool { return false }

// Start follows the Secret until ctx ends. While the Secret holds nothing usable, the last certificate stays.
//
// It fails only if the first watch cannot start. If access to the Secret is lost later, it logs that and retries:
// an error would stop the replica, whose certificate is still good.
func (c *Certificate) Start(ctx context.Context) error {
	synced := false
	for {
		err := c.source(ctx, func(e await.Event[*corev1.Secret]) {
			synced = synced || e.Type == await.Synced
			if e.Type != await.Changed {
				return
			}
			if pair, err := tls.X509KeyPair(e.Object.Data[corev1.TLSCertKey], e.Object.Data[corev1.TLSPrivateKeyKey]); err == nil {
				c.current.Store(&pair)
			}
		})
		if ctx.Err() == nil {
			if !synced {
				return fmt.Errorf("watch secret %s: %w", SecretName, err)
			}
			log.FromContext(ctx).Error(err, "cannot watch the webhook's certificate; serving the last one, and retrying", "secret", SecretName)
		}
		select {
		case <-time.After(retryEvery):
		case <-ctx.Done():
			return nil
		}
	}
}
