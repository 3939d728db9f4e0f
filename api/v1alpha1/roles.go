package v1alpha1

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
)

var (
	// controlPlaneNames are written without separators, in which distributions differ.
	controlPlaneNames = []string{"controlplane", "master", "etcd", "arbiter", "apiserver", "microk8scontrolplane"}
	// rolePrefixes are followed by a role's name, and roleKeys have it as their value.
	rolePrefixes = []string{"node-role.kubernetes.io", "node.kubernetes.io"}
	roleKeys     = []string{"kubernetes.io/role", "node.kubernetes.io/role", "node.k0sproject.io/role"}

	separators = strings.NewReplacer("-", "", "_", "", ".", "")
)

// controlPlaneRoles returns the keys of the labels that give the node a control-plane or an etcd role.
func controlPlaneRoles(node *corev1.Node) []string {
	var keys []string
	for key, value := range node.Labels {
		prefix, role, _ := strings.Cut(key, "/")
		if slices.Contains(roleKeys, key) {
			role = value
		} else if !slices.Contains(rolePrefixes, prefix) {
			continue
		}
		if slices.Contains(controlPlaneNames, separators.Replace(strings.ToLower(role))) {
			keys = append(keys, key)
		}
	}
	return keys
}

// asksFor reports whether a requirement that the node meets names one of its roles. One that only rules out other values does not.
func asksFor(r labels.Requirement, roles []string) bool {
	switch r.Operator() {
	case selection.In, selection.Equals:
		return slices.Contains(roles, r.Key())
	case selection.Exists:
		return slices.Contains(roles, r.Key()) && !slices.Contains(roleKeys, r.Key())
	default:
		return false
	}
}
