package uninstall

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sundown-dev/sundown/api/v1alpha1"
)

const (
	annotationHook = "helm.sh/hook"
	// Helm adds this to what it installs. It is not in the output of helm template.
	annotationRelease = "meta.helm.sh/release-name"
)

// StartedByHelm says whether Helm created the chart's Job, which it does only to uninstall. Any other tool that is
// given the rendered chart creates the Job at once, with the rest.
//
// It does not read Helm's own record of the release, which is a Secret, and under Flux in another namespace.
func StartedByHelm(ctx context.Context, c client.Reader, key client.ObjectKey) (bool, error) {
	var job batchv1.Job
	if err := c.Get(ctx, key, &job); err != nil {
		return false, fmt.Errorf("read job %s: %w", key, err)
	}
	var account corev1.ServiceAccount
	if err := c.Get(ctx, client.ObjectKey{Namespace: key.Namespace, Name: v1alpha1.ServiceAccount}, &account); client.IgnoreNotFound(err) != nil {
		return false, fmt.Errorf("read Sundown's service account: %w", err)
	}
	return startedByHelm(job.ObjectMeta, account.ObjectMeta), nil
}

// startedByHelm recognizes Helm by a field manager's name, as in helm-controller, or as the manager that installed the release.
func startedByHelm(job, installed metav1.ObjectMeta) bool {
	isHelm := func(manager string) bool {
		return strings.Contains(strings.ToLower(manager), "helm") ||
			slices.Contains(writersOf(installed, annotationRelease), manager) && !strings.HasPrefix(manager, "kubectl")
	}
	return metav1.HasAnnotation(installed, annotationRelease) && slices.ContainsFunc(writersOf(job, annotationHook), isHelm)
}

// writersOf returns the field managers of an annotation.
func writersOf(object metav1.ObjectMeta, annotation string) (managers []string) {
	for _, entry := range object.ManagedFields {
		if entry.FieldsV1 != nil && strings.Contains(entry.FieldsV1.String(), strconv.Quote("f:"+annotation)) {
			managers = append(managers, entry.Manager)
		}
	}
	return managers
}
