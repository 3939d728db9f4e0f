package prerequisites

import (
	"context"
	"fmt"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
)

// Permission is one verb on one resource.
type Permission authorizationv1.ResourceAttributes

func (p Permission) String() string {
	s := p.Verb + " " + p.Resource
	if p.Group != "" {
		s += "." + p.Group
	}
	if p.Subresource != "" {
		s += "/" + p.Subresource
	}
	if p.Namespace != "" {
		s += " in namespace " + p.Namespace
	}
	return s
}

// ClusterPermissions lists what the controller needs across the cluster.
func ClusterPermissions() []Permission {
	var all []Permission
	need := func(group, resource string, verbs ...string) {
		resource, subresource, _ := strings.Cut(resource, "/")
		for _, verb := range verbs {
			all = append(all, Permission{Verb: verb, Group: group, Resource: resource, Subresource: subresource})
		}
	}
	need("sundown.dev", "terminationpolicies", "list", "watch")
	need("sundown.dev", "terminationpolicies/status", "patch")
	need("", "nodes", "get", "list", "watch", "patch", "delete")
	need("", "pods", "list", "watch", "delete")
	need("", "pods/eviction", "create")
	need("policy", "poddisruptionbudgets", "list", "watch")
	need("", "persistentvolumeclaims", "list", "watch")
	need("", "persistentvolumes", "list", "watch")
	need("storage.k8s.io", "volumeattachments", "list", "watch")
	need("apps", "replicasets", "list", "watch")
	need("apps", "deployments", "list", "watch", "patch")
	need("events.k8s.io", "events", "create", "patch")
	return all
}

// ScaleDownResources lists, without verbs, what scale-down reads if it may.
func ScaleDownResources() []Permission {
	return []Permission{{Group: "apps", Resource: "statefulsets"}, {Group: "batch", Resource: "jobs"}, {Group: "storage.k8s.io", Resource: "csinodes"}}
}

// ToWatch lists what watching the resources needs.
func ToWatch(resources []Permission) (all []Permission) {
	for _, p := range resources {
		for _, p.Verb = range []string{"list", "watch"} {
			all = append(all, p)
		}
	}
	return all
}

// LeasePermissions lists what leader election needs.
func LeasePermissions(namespace, name string) []Permission {
	lease := func(verb, name string) Permission {
		return Permission{Verb: verb, Group: "coordination.k8s.io", Resource: "leases", Namespace: namespace, Name: name}
	}
	return []Permission{lease("create", ""), lease("get", name), lease("update", name)}
}

// SelfSignedPermissions lists what keeping our own certificate needs.
func SelfSignedPermissions(namespace, secret, webhook string) []Permission {
	var all []Permission
	for _, p := range []Permission{
		{Resource: "secrets", Namespace: namespace, Name: secret},
		{Group: "admissionregistration.k8s.io", Resource: "validatingwebhookconfigurations", Name: webhook},
	} {
		list, watch, update := p, p, p
		list.Verb, list.Name, watch.Verb, watch.Name, update.Verb = "list", "", "watch", "", "update"
		all = append(all, list, watch, update)
	}
	return all
}

// WebhookPathPermissions lists what keeping a secret path in the webhook configuration needs.
func WebhookPathPermissions(webhook string) []Permission {
	var all []Permission
	for _, verb := range []string{"get", "list", "watch", "patch"} {
		all = append(all, Permission{Verb: verb, Group: "admissionregistration.k8s.io", Resource: "validatingwebhookconfigurations", Name: webhook})
	}
	return all
}

// Permissions checks that the client has each permission, and names all that it lacks.
func Permissions(ctx context.Context, client kubernetes.Interface, needed []Permission) error {
	missing, err := Missing(ctx, client, needed)
	if len(missing) > 0 {
		return fmt.Errorf("missing permissions: %s; apply config/rbac", strings.Join(missing, ", "))
	}
	return err
}

// Missing names the permissions that the client lacks. It is for a feature that is turned off without them.
func Missing(ctx context.Context, client kubernetes.Interface, needed []Permission) ([]string, error) {
	var missing []string
	for _, permission := range needed {
		review, err := client.AuthorizationV1().SelfSubjectAccessReviews().Create(ctx, &authorizationv1.SelfSubjectAccessReview{
			Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: new(authorizationv1.ResourceAttributes(permission))},
		}, metav1.CreateOptions{})
		if err != nil {
			return nil, fmt.Errorf("check the permission to %s: %w", permission, err)
		}
		if !review.Status.Allowed {
			missing = append(missing, permission.String())
		}
	}
	return missing, nil
}
