package prerequisites

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/util/yaml"
)

func TestTheShippedRoleGrantsExactlyWhatIsChecked(t *testing.T) {
	file, err := os.ReadFile("../../config/rbac/cluster_role.yaml")
	require.NoError(t, err)
	var role rbacv1.ClusterRole
	require.NoError(t, yaml.NewYAMLToJSONDecoder(strings.NewReader(string(file))).Decode(&role))

	var granted []Permission
	for _, rule := range role.Rules {
		require.Len(t, rule.APIGroups, 1)
		for _, name := range rule.Resources {
			resource, subresource, _ := strings.Cut(name, "/")
			for _, verb := range rule.Verbs {
				granted = append(granted, Permission{Verb: verb, Group: rule.APIGroups[0], Resource: resource, Subresource: subresource})
			}
		}
	}
	require.ElementsMatch(t, ClusterPermissions(), granted)
}
