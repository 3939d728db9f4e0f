package localcluster

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/netip"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"
)

// localWebhook is how the API server reaches the webhook here.
type localWebhook struct {
	address netip.AddrPort
	ca      []byte
	serving keyPair
}

// localize turns the shipped manifests into a List for this cluster. It changes
// only what needs a pod network or cert-manager, so that the rest is under test.
func localize(manifests []byte, local localWebhook) ([]byte, error) {
	var items []any
	decoder := yaml.NewYAMLToJSONDecoder(bytes.NewReader(manifests))
	for {
		var object unstructured.Unstructured
		err := decoder.Decode(&object.Object)
		if errors.Is(err, io.EOF) {
			return json.Marshal(map[string]any{"apiVersion": "v1", "kind": "List", "items": items})
		}
		if err != nil {
			return nil, fmt.Errorf("parse the manifests: %w", err)
		}
		item, err := local.replacement(&object)
		if err != nil {
			return nil, fmt.Errorf("%s %s: %w", object.GetKind(), object.GetName(), err)
		}
		if item != nil {
			items = append(items, item)
		}
	}
}

// replacement returns what to apply in an object's place, or nil for nothing.
func (l localWebhook) replacement(object *unstructured.Unstructured) (any, error) {
	kind := object.GroupVersionKind()
	switch {
	case kind.Group == "cert-manager.io" && kind.Kind == "Certificate":
		return l.secretFor(object)
	case kind.Group == "cert-manager.io", len(object.Object) == 0:
		return nil, nil
	case kind.Kind == "ValidatingWebhookConfiguration":
		return object.Object, l.redirect(object)
	case kind.Kind == "Service" && object.GetName() == webhookService:
		object.Object["spec"] = corev1.ServiceSpec{Type: corev1.ServiceTypeExternalName, ExternalName: l.address.Addr().String()}
		return object.Object, nil
	default:
		return object.Object, nil
	}
}

// secretFor returns the Secret that cert-manager would have issued.
func (l localWebhook) secretFor(certificate *unstructured.Unstructured) (*corev1.Secret, error) {
	name, _, err := unstructured.NestedString(certificate.Object, "spec", "secretName")
	if err != nil || name == "" {
		return nil, errors.New("spec.secretName is not set")
	}
	return &corev1.Secret{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"},
		ObjectMeta: metav1.ObjectMeta{Namespace: certificate.GetNamespace(), Name: name},
		Type:       corev1.SecretTypeTLS,
		Data:       map[string][]byte{caFile: l.ca, certFile: l.serving.cert, keyFile: l.serving.key},
	}, nil
}

// redirect keeps the reference to the Service, so that the path is set and kept as in a real cluster.
func (l localWebhook) redirect(configuration *unstructured.Unstructured) error {
	webhooks, _, err := unstructured.NestedSlice(configuration.Object, "webhooks")
	if err != nil {
		return err
	}
	for i, item := range webhooks {
		webhook, _ := item.(map[string]any)
		if _, found, err := unstructured.NestedMap(webhook, "clientConfig", "service"); err != nil || !found {
			return fmt.Errorf("webhooks[%d].clientConfig.service is not set", i)
		}
		if err := errors.Join(
			unstructured.SetNestedField(webhook, int64(l.address.Port()), "clientConfig", "service", "port"),
			unstructured.SetNestedField(webhook, base64.StdEncoding.EncodeToString(l.ca), "clientConfig", "caBundle"),
		); err != nil {
			return err
		}
	}
	configuration.Object["webhooks"] = webhooks
	return nil
}
