package stories_test

import (
	"errors"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sundown-dev/sundown/e2e"
)

func TestAMissingCRDStopsStartUp(t *testing.T) {
	const crd = "terminationpolicies.sundown.dev"
	c := e2e.Exclusive(t)
	c.ReinstallAfterwards()
	c.StopControllers()

	c.MustKubectl("delete", "crd", crd)

	require.Contains(t, c.FailToStart(), crd)
}

func TestAMissingCertificateStopsStartUp(t *testing.T) {
	c := e2e.Exclusive(t)
	empty := t.TempDir()

	require.Contains(t, c.FailToStart("--webhook-cert-dir="+empty), filepath.Join(empty, "tls.crt"))
}

func TestAMissingPermissionStopsStartUp(t *testing.T) {
	c := e2e.Exclusive(t)
	c.ReinstallAfterwards()

	e2e.Edit(c.Cluster, &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: "sundown"}}, func(role *rbacv1.ClusterRole) {
		role.Rules = slices.DeleteFunc(role.Rules, func(rule rbacv1.PolicyRule) bool {
			return slices.Contains(rule.Resources, "pods/eviction")
		})
	})
	c.Poll("the permission is withdrawn", func() error {
		if c.Kubectl("auth", "can-i", "create", "pods", "--subresource=eviction", "--as=system:serviceaccount:sundown-system:sundown").ExitCode == 0 {
			return errors.New("sundown may still evict")
		}
		return nil
	})

	require.Contains(t, c.FailToStart(), "create pods/eviction")
}
