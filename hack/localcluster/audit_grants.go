package localcluster

import (
	"encoding/json"
	"slices"

	authenticationv1 "k8s.io/api/authentication/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/component-helpers/auth/rbac/validation"
)

// grants follows ClusterRoles and their bindings through the audit log. Asking the API server would tell what a user
// may do now, when a test's roles have gone, and not what they could do at the time of a request.
type grants struct {
	roles    map[string]rbacv1.ClusterRole
	bindings map[string]rbacv1.ClusterRoleBinding
}

func (g *grants) store(resource string, object json.RawMessage) error {
	if g.roles == nil {
		g.roles, g.bindings = map[string]rbacv1.ClusterRole{}, map[string]rbacv1.ClusterRoleBinding{}
	}
	if resource == "clusterroles" {
		var role rbacv1.ClusterRole
		err := json.Unmarshal(object, &role)
		g.roles[role.Name] = role
		return err
	}
	var binding rbacv1.ClusterRoleBinding
	err := json.Unmarshal(object, &binding)
	g.bindings[binding.Name] = binding
	return err
}

func (g *grants) remove(resource, name string) {
	if resource == "clusterroles" {
		delete(g.roles, name)
	} else {
		delete(g.bindings, name)
	}
}

// allow reports whether the user may use the verb on that node.
func (g *grants) allow(user authenticationv1.UserInfo, verb, node string) bool {
	// This group needs no role.
	if slices.Contains(user.Groups, "system:masters") {
		return true
	}
	isUser := func(subject rbacv1.Subject) bool {
		switch subject.Kind {
		case rbacv1.GroupKind:
			return slices.Contains(user.Groups, subject.Name)
		case rbacv1.ServiceAccountKind:
			return user.Username == "system:serviceaccount:"+subject.Namespace+":"+subject.Name
		default:
			return user.Username == subject.Name
		}
	}
	var rules []rbacv1.PolicyRule
	for _, binding := range g.bindings {
		if slices.ContainsFunc(binding.Subjects, isUser) {
			rules = append(rules, g.roles[binding.RoleRef.Name].Rules...)
		}
	}
	wanted := rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"nodes"}, Verbs: []string{verb}, ResourceNames: []string{node}}
	allowed, _ := validation.Covers(rules, []rbacv1.PolicyRule{wanted})
	return allowed
}
