package uninstall

import (
	"testing"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func annotatedBy(manager, annotation string) metav1.ObjectMeta {
	if manager == "" {
		return metav1.ObjectMeta{}
	}
	return metav1.ObjectMeta{Annotations: map[string]string{annotation: "x"}, ManagedFields: []metav1.ManagedFieldsEntry{
		{Manager: manager, FieldsV1: metav1.NewFieldsV1(`{"f:metadata":{"f:annotations":{"f:` + annotation + `":{}}}}`)},
		{Manager: "kube-controller-manager", FieldsV1: metav1.NewFieldsV1(`{"f:status":{}}`)},
	}}
}

func TestOnlyHelmsOwnJobUninstalls(t *testing.T) {
	for _, c := range []struct {
		installer, creator string
		want               bool
	}{
		{"helm", "helm", true},
		{"helm-controller", "helm-controller", true},
		{"terraform-provider-helm_v2.17.0_x5", "helm.exe", true},
		{"fleetagent", "fleetagent", true},
		{"", "kubectl-client-side-apply", false},
		{"", "helm", false},
		{"helm", "kubectl", false},
		{"helm", "kustomize-controller", false},
		{"helm", "argocd-controller", false},
		{"helm", "", false},
		{"kubectl", "kubectl", false},
	} {
		require.Equal(t, c.want, startedByHelm(annotatedBy(c.creator, annotationHook), annotatedBy(c.installer, annotationRelease)), c)
	}
}
