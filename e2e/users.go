package e2e

import (
	"errors"

	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sundown-dev/sundown/api/v1alpha1"
)

// User is a client that the API server authorizes as somebody other than the administrator.
type User struct {
	client.Client
	// Name is for kubectl's --as.
	Name string
}

// MayWriteNodes is what a labelling agent has: every verb on nodes and their status, but delete.
func MayWriteNodes() rbacv1.PolicyRule {
	return rbacv1.PolicyRule{
		APIGroups: []string{""}, Resources: []string{"nodes", "nodes/status"},
		Verbs: []string{"get", "list", "watch", "create", "update", "patch"},
	}
}

// MayDeleteNodes allows deleting the named nodes, or with no names, any.
func MayDeleteNodes(names ...string) rbacv1.PolicyRule {
	return rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"nodes"}, Verbs: []string{"delete"}, ResourceNames: names}
}

// User makes a user with these permissions across the cluster, and returns once RBAC grants them.
func (c *Cluster) User(first rbacv1.PolicyRule, more ...rbacv1.PolicyRule) User {
	c.t.Helper()
	name := c.next(c.Name + "-user")
	Create(c, &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: name}, Rules: append([]rbacv1.PolicyRule{first}, more...)})
	Create(c, &rbacv1.ClusterRoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: name},
		Subjects:   []rbacv1.Subject{{APIGroup: rbacv1.GroupName, Kind: rbacv1.UserKind, Name: name}},
	})
	// The rules are in one role, so they all arrive with the first.
	probe := authorizationv1.ResourceAttributes{Group: first.APIGroups[0], Resource: first.Resources[0], Verb: first.Verbs[0]}
	if len(first.ResourceNames) > 0 {
		probe.Name = first.ResourceNames[0]
	}
	c.Poll("RBAC knows user "+name, func() error {
		review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{User: name, ResourceAttributes: &probe}}
		if err := c.Client.Create(c.ctx, review); err != nil || review.Status.Allowed {
			return err
		}
		return errors.New("not allowed yet")
	})
	return User{Client: c.ClientAs(name), Name: name}
}

// KubeletOf is the identity of the node's kubelet, which the Node authorizer and NodeRestriction govern.
func (c *Cluster) KubeletOf(node string) User {
	c.t.Helper()
	name := "system:node:" + node
	return User{Client: c.ClientAs(name, "system:nodes"), Name: name}
}

// AsSundown passes the guard and the webhook as the controller does, to set up what only it may write.
func (c *Cluster) AsSundown() User {
	c.t.Helper()
	name := "system:serviceaccount:" + v1alpha1.DefaultNamespace + ":" + v1alpha1.ServiceAccount
	return User{Client: c.ClientAs(name), Name: name}
}
