package prerequisites

import (
	"context"
	"crypto/tls"
	"fmt"
	"path/filepath"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/sundown-dev/sundown/api/v1alpha1"
)

// Certificate checks that dir holds a serving certificate and its key.
func Certificate(dir string) error {
	certificate, key := filepath.Join(dir, "tls.crt"), filepath.Join(dir, "tls.key")
	if _, err := tls.LoadX509KeyPair(certificate, key); err != nil {
		return fmt.Errorf("no usable webhook certificate in %s and %s: %w; check that its Secret was issued, and --webhook-cert-dir",
			certificate, key, err)
	}
	return nil
}

// CRD checks that the API server serves TerminationPolicies.
func CRD(ctx context.Context, client kubernetes.Interface) error {
	var served metav1.APIResourceList
	err := client.Discovery().RESTClient().Get().AbsPath("/apis", v1alpha1.GroupVersion.String()).Do(ctx).Into(&served)
	if err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("ask the API server for %s: %w", v1alpha1.GroupVersion, err)
	}
	if !slices.ContainsFunc(served.APIResources, func(r metav1.APIResource) bool { return r.Name == "terminationpolicies" }) {
		return fmt.Errorf("the CRD terminationpolicies.%s is not installed; apply config/crd", v1alpha1.GroupVersion.Group)
	}
	return nil
}
