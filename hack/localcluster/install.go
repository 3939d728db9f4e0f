package localcluster

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"path/filepath"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sundown-dev/sundown/api/v1alpha1"
)

// Install applies config/default, with only the webhook's address and
// certificate changed. It returns once the CRD is served and the API server
// enforces the webhook, the guard and the seal. The shipped Deployment's pods are
// only simulated: [Cluster.StartController] runs the real program.
//
// Calling it again restores what was changed or deleted. The webhook is briefly
// unreachable meanwhile.
func (c *Cluster) Install(ctx context.Context) error {
	c.progress("Installing config/default")
	if err := c.Apply(ctx, filepath.Join(c.root, "config", "default")); err != nil {
		return err
	}
	if err := await(ctx, "the TerminationPolicy CRD to be served", func(ctx context.Context) error {
		return c.Client.List(ctx, &v1alpha1.TerminationPolicyList{})
	}); err != nil {
		return err
	}
	return c.awaitAdmission(ctx)
}

// Apply runs kubectl apply, with these flags, on a kustomization that it changes as [Cluster.Install] does. It waits
// for nothing, and leaves the webhook in reach.
func (c *Cluster) Apply(ctx context.Context, kustomization string, flags ...string) error {
	shipped, err := c.runKubectl(ctx, nil, "kustomize", kustomization)
	if err != nil {
		return err
	}
	address, err := netip.ParseAddrPort(c.service.address())
	if err != nil {
		return err
	}
	manifests, err := localize(shipped, localWebhook{address: address, ca: c.ca.pem, serving: c.serving})
	if err != nil {
		return err
	}
	_, err = c.runKubectl(ctx, manifests, append([]string{"apply", "-f", "-"}, flags...)...)
	return err
}

// awaitAdmission tries the webhook, the guard and the seal on a throwaway node. The
// API server loads them about a second late, and reports that nowhere.
func (c *Cluster) awaitAdmission(ctx context.Context) (err error) {
	// Sundown's labels are Sundown's to write, and its deletes skip the webhook.
	config := rest.CopyConfig(c.Config)
	config.Impersonate = rest.ImpersonationConfig{UserName: sundownUser, Groups: []string{adminGroup}}
	sundown, err := client.New(config, client.Options{Scheme: c.Client.Scheme(), Mapper: c.Client.RESTMapper(), Log: quiet})
	if err != nil {
		return err
	}
	node := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{GenerateName: "install-probe-"},
		Spec:       corev1.NodeSpec{Unschedulable: true},
	}
	if err := c.Client.Create(ctx, node); err != nil {
		return fmt.Errorf("create a node to probe admission: %w", err)
	}
	defer func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), attemptTimeout)
		defer cancel()
		err = errors.Join(err, client.IgnoreNotFound(sundown.Delete(ctx, node)))
	}()

	// Each attempt labels the node again, as a running controller would release it.
	awaitRefusal := func(what, label string, try func(context.Context) error, expected func(error) bool) error {
		patch := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"metadata":{"labels":{%q:"true"}}}`, label))
		return await(ctx, "the API server to enforce "+what, func(ctx context.Context) error {
			if err := sundown.Patch(ctx, node, patch); err != nil {
				return err
			}
			switch err := try(ctx); {
			case err == nil:
				return errors.New("the probe was allowed")
			case expected(err):
				return nil
			default:
				return err
			}
		})
	}
	if err := awaitRefusal("the seal", v1alpha1.LabelSealed, func(ctx context.Context) error {
		return c.Client.Create(ctx, probePod(node.Name), client.DryRunAll)
	}, refusedByPolicy); err != nil {
		return err
	}
	skipAhead := client.RawPatch(types.MergePatchType,
		fmt.Appendf(nil, `{"metadata":{"labels":{%q:%q}}}`, v1alpha1.LabelPhase, v1alpha1.PhaseDrained))
	if err := awaitRefusal("the guard", v1alpha1.LabelSealed, func(ctx context.Context) error {
		return c.Client.Patch(ctx, node.DeepCopy(), skipAhead, client.DryRunAll)
	}, refusedByPolicy); err != nil {
		return err
	}
	// With no replica in reach, the answer does not depend on which policies exist.
	defer c.service.suspend()()
	return awaitRefusal("the webhook", v1alpha1.LabelPolicy, func(ctx context.Context) error {
		return c.Client.Delete(ctx, node, client.DryRunAll)
	}, webhookUnreachable)
}

func probePod(node string) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: node},
		Spec:       corev1.PodSpec{NodeName: node, Containers: []corev1.Container{{Name: "probe", Image: "probe"}}},
	}
}

// Admission errors have no field that says who refused, so these read the text.

func refusedByPolicy(err error) bool {
	return strings.Contains(err.Error(), "ValidatingAdmissionPolicy")
}

func webhookUnreachable(err error) bool {
	return apierrors.IsInternalError(err) && strings.Contains(err.Error(), "failed calling webhook")
}
