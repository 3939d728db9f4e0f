package stories_test

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/e2e"
)

const certManagerModule = "github.com/cert-manager/cert-manager@v1.21.3"

// servedSerial returns the serial number of the certificate that a new connection gets, if that verifies.
func servedSerial(url, name string, caPEM []byte) (string, error) {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(caPEM)
	conn, err := tls.Dial("tcp", strings.TrimPrefix(url, "https://"), &tls.Config{RootCAs: roots, ServerName: name, MinVersion: tls.VersionTLS12})
	if err != nil {
		return "", err
	}
	leaf := conn.ConnectionState().PeerCertificates[0]
	return fmt.Sprintf("%x %x", leaf.SerialNumber, leaf.Signature[:8]), conn.Close()
}

func trustedCA(c *e2e.Cluster) []byte {
	return e2e.Get(c, e2e.WebhookConfiguration()).Webhooks[0].ClientConfig.CABundle
}

func TestARenewedCertificateNeedsNoRestartAndFailsNoDelete(t *testing.T) {
	c := e2e.Exclusive(t)
	node, controller, ca := c.Node(), c.Controller(), trustedCA(c.Cluster)
	old, err := servedSerial(controller.WebhookURL, "localhost", ca)
	require.NoError(t, err)

	c.RenewCertificate(controller)

	c.Poll("the new certificate is served", func() error {
		serial, err := servedSerial(controller.WebhookURL, "localhost", ca)
		require.NoError(t, err)
		err = c.Client.Delete(t.Context(), e2e.NodeNamed(node), client.DryRunAll)
		require.Equal(t, v1alpha1.ReasonTerminationStarted, apierrors.ReasonForError(err), err)
		if serial == old {
			return errors.New("the old one still is")
		}
		return nil
	})
	c.Delete(node)
	c.AwaitGone(node)
	require.Same(t, controller, c.Controller())
}

func TestSelfSignedIssuesInjectsAndRenewsItsCertificate(t *testing.T) {
	c := e2e.Exclusive(t)
	const service = "sundown-webhook.sundown-system.svc"
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: v1alpha1.DefaultNamespace, Name: "sundown-webhook-tls"}}
	c.ReinstallAfterwards()
	c.StopControllers()
	require.NoError(t, c.Client.Delete(t.Context(), secret))
	c.MustKubectl("apply", "-f", e2e.RepoPath("config/selfsigned/secret.yaml"))
	t.Cleanup(func() {
		c.StopControllers()
		c.MustKubectl("delete", "-f", e2e.RepoPath("config/selfsigned/secret.yaml"))
	})

	before := c.WebhookPath()
	controller := c.StartController("--webhook-self-signed")
	var first string
	c.Poll("the webhook configuration trusts what is served", func() (err error) {
		first, err = servedSerial(controller.WebhookURL, service, trustedCA(c.Cluster))
		return err
	})

	node := c.Node()
	awaitConversion(t, c.Cluster, node)
	c.AwaitSecretPath(before)

	// An unusable certificate is replaced just as one that is about to expire.
	ca := trustedCA(c.Cluster)
	e2e.Edit(c.Cluster, secret, func(s *corev1.Secret) { s.Data[corev1.TLSCertKey] = nil })
	c.Poll("another certificate of the same CA is served", func() error {
		serial, err := servedSerial(controller.WebhookURL, service, ca)
		require.NoError(t, err)
		if serial == first {
			return errors.New("the first still is")
		}
		return nil
	})
}

// cert-manager itself does not run here, so this checks what it would be told.
func TestTheCertManagerObjectsAreValidAndReferToEachOther(t *testing.T) {
	c := e2e.New(t)
	download := exec.CommandContext(t.Context(), "go", "mod", "download", "-json", certManagerModule)
	download.Dir = t.TempDir()
	output, err := download.Output()
	require.NoError(t, err, string(output))
	var module struct{ Dir string }
	require.NoError(t, json.Unmarshal(output, &module))
	for _, kind := range []string{"issuers", "certificates"} {
		c.MustKubectl("apply", "--server-side", "-f", filepath.Join(module.Dir, "deploy", "crds", "cert-manager.io_"+kind+".yaml"))
		c.Poll(kind+" are served", func() error {
			if result := c.Kubectl("get", kind+".cert-manager.io"); result.ExitCode != 0 {
				return errors.New(result.Stderr)
			}
			return nil
		})
	}
	c.MustKubectl("apply", "--validate=strict", "-k", e2e.RepoPath("config/certmanager"))
	stored := func(object, path string) string {
		return c.MustKubectl("get", "-n", v1alpha1.DefaultNamespace, object, "-o", "jsonpath={"+path+"}")
	}

	shipped := parseManifests(t, c.MustKubectl("kustomize", e2e.RepoPath("config/default")))
	webhook := shipped.webhook(t)
	service := webhook.Webhooks[0].ClientConfig.Service
	namespace, name, _ := strings.Cut(webhook.Annotations["cert-manager.io/inject-ca-from"], "/")
	require.Equal(t, v1alpha1.DefaultNamespace, namespace)
	serving := "certificate/" + name
	require.Contains(t, shipped, "Service "+service.Namespace+"/"+service.Name)
	require.Equal(t, service.Name+"."+service.Namespace+".svc", stored(serving, ".spec.dnsNames[0]"))

	pod := shipped.deployment(t, namespace).Spec.Template.Spec
	require.Equal(t, stored(serving, ".spec.secretName"), pod.Volumes[0].Secret.SecretName)
	require.Equal(t, corev1.VolumeMount{Name: pod.Volumes[0].Name, MountPath: "/etc/sundown/tls", ReadOnly: true}, pod.Containers[0].VolumeMounts[0])

	issuer := "issuer/" + stored(serving, ".spec.issuerRef.name")
	authority := stored("certificates", ".items[?(@.spec.isCA==true)].metadata.name")
	require.Equal(t, stored("certificate/"+authority, ".spec.secretName"), stored(issuer, ".spec.ca.secretName"))
	require.Equal(t, "{}", stored("issuer/"+stored("certificate/"+authority, ".spec.issuerRef.name"), ".spec.selfSigned"))
}
