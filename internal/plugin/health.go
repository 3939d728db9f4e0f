package plugin

import (
	"context"
	"fmt"
	"time"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/internal/text"
	"github.com/sundown-dev/sundown/internal/webhookpath"
)

const noLeader = "no Sundown leader is running, so no removal makes progress"

// problems says what is wrong with the installation, and what the user may not check.
func (c *cluster) problems(ctx context.Context) []string {
	var problems []string
	switch leading, err := c.hasLeader(ctx); {
	case err != nil:
		problems = append(problems, text.Line("cannot tell whether a leader is running: "+err.Error()))
	case !leading:
		problems = append(problems, fmt.Sprintf("%s; see kubectl get pods -n %s, or give Sundown's namespace with -n", noLeader, c.namespace))
	}

	var (
		webhook admissionregistrationv1.ValidatingWebhookConfiguration
		binding admissionregistrationv1.ValidatingAdmissionPolicyBinding
	)
	policy := []client.Object{&binding, &admissionregistrationv1.ValidatingAdmissionPolicy{}}
	for _, part := range []struct {
		what, name, without string
		kinds               []client.Object
	}{
		{"webhook", "sundown", "kubectl delete node skips the drain", []client.Object{&webhook}},
		{"seal", "sundown-seal", "a pod can be placed on a node that is about to be terminated", policy},
		{"guard", "sundown-guard", "whoever may patch a node can remove it", policy},
	} {
		err := c.Get(ctx, client.ObjectKey{Name: part.name}, part.kinds[0])
		if err == nil && len(part.kinds) > 1 {
			err = c.Get(ctx, client.ObjectKey{Name: binding.Spec.PolicyName}, part.kinds[1])
		}
		if apierrors.IsNotFound(err) {
			problems = append(problems, fmt.Sprintf("the %s is missing, so %s; install Sundown again", part.what, part.without))
		} else if err != nil {
			problems = append(problems, text.Line(fmt.Sprintf("cannot tell whether the %s is installed: %v", part.what, err)))
		}
	}
	switch path := webhookpath.Of(&webhook); {
	case path == webhookpath.Unset:
		problems = append(problems, fmt.Sprintf("the webhook has no path yet, so either deletes of managed nodes fail, or whoever can reach its port can remove a node; "+
			"check that a pod of this release runs (kubectl get pods -n %s) and see its log, or apply the previous release's manifests again", c.namespace))
	case path != "" && !webhookpath.IsSecret(path):
		problems = append(problems, fmt.Sprintf("the webhook has no secret path, so whoever can reach its port can remove a node; "+
			"apply this release's manifests, or see kubectl logs -n %s deployment/sundown", c.namespace))
	}
	return problems
}

func (c *cluster) hasLeader(ctx context.Context) (bool, error) {
	var lease coordinationv1.Lease
	if err := c.Get(ctx, client.ObjectKey{Namespace: c.namespace, Name: v1alpha1.LeaseName}, &lease); err != nil {
		return false, client.IgnoreNotFound(err)
	}
	lasts := time.Duration(ptr.Deref(lease.Spec.LeaseDurationSeconds, 0)) * time.Second
	return ptr.Deref(lease.Spec.HolderIdentity, "") != "" && lease.Spec.RenewTime != nil && time.Since(lease.Spec.RenewTime.Time) < lasts, nil
}

// knownLeaderless is false if the user may not read the Lease.
func (c *cluster) knownLeaderless(ctx context.Context) bool {
	leading, err := c.hasLeader(ctx)
	return err == nil && !leading
}
