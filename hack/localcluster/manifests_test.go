package localcluster

import (
	"net/netip"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestLocalizeChangesOnlyTheAddressAndCertificate(t *testing.T) {
	local := localWebhook{address: netip.MustParseAddrPort("127.0.0.1:1"), ca: []byte("ca"), serving: keyPair{cert: []byte("crt"), key: []byte("key")}}
	got, err := localize([]byte(`
{apiVersion: v1, kind: Namespace, metadata: {name: ns}}
---
{apiVersion: cert-manager.io/v1, kind: Issuer, metadata: {name: issuer, namespace: ns}}
---
{apiVersion: cert-manager.io/v1, kind: Certificate, metadata: {name: cert, namespace: ns}, spec: {secretName: tls}}
---
{apiVersion: v1, kind: Service, metadata: {name: sundown-webhook}, spec: {ports: [{port: 443}]}}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
webhooks:
- {timeoutSeconds: 5, clientConfig: {service: {name: svc, namespace: ns, path: /delete}}}
`), local)
	require.NoError(t, err)
	require.JSONEq(t, `{"apiVersion": "v1", "kind": "List", "items": [
		{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "ns"}},
		{"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "tls", "namespace": "ns"}, "type": "kubernetes.io/tls",
		 "data": {"ca.crt": "Y2E=", "tls.crt": "Y3J0", "tls.key": "a2V5"}},
		{"apiVersion": "v1", "kind": "Service", "metadata": {"name": "sundown-webhook"}, "spec": {"type": "ExternalName", "externalName": "127.0.0.1"}},
		{"apiVersion": "admissionregistration.k8s.io/v1", "kind": "ValidatingWebhookConfiguration", "webhooks": [
		 {"timeoutSeconds": 5, "clientConfig": {"service": {"name": "svc", "namespace": "ns", "path": "/delete", "port": 1}, "caBundle": "Y2E="}}]}
	]}`, string(got))
}

func TestLocalizeNamesAWebhookThatItCannotRedirect(t *testing.T) {
	_, err := localize([]byte(`{apiVersion: v1, kind: ValidatingWebhookConfiguration, metadata: {name: w}, webhooks: [{}]}`), localWebhook{})
	require.EqualError(t, err, "ValidatingWebhookConfiguration w: webhooks[0].clientConfig.service is not set")
}
