package plugin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sundown-dev/sundown/api/v1alpha1"
)

var errNotInstalled = errors.New("this cluster has no Sundown: the CRD terminationpolicies.sundown.dev is not installed")

// cluster holds the clients for one cluster.
type cluster struct {
	client.WithWatch
	// quiet drops the API server's warnings, for requests that the user did not ask for.
	quiet  client.Client
	config *rest.Config
	// namespace is where Sundown is installed.
	namespace string
}

func (a *app) connect() (*cluster, error) {
	config, err := a.config.ToRESTConfig()
	if err != nil {
		return nil, err
	}
	scheme := runtime.NewScheme()
	if err := errors.Join(clientgoscheme.AddToScheme(scheme), v1alpha1.AddToScheme(scheme)); err != nil {
		return nil, err
	}
	config.QPS, config.Burst = 200, 400
	config.WarningHandler = rest.NewWarningWriter(a.ErrOut, rest.WarningWriterOptions{Deduplicate: true})
	c := &cluster{namespace: cmp.Or(*a.config.Namespace, v1alpha1.DefaultNamespace)}
	if c.WithWatch, err = client.NewWithWatch(config, client.Options{Scheme: scheme}); err != nil {
		return nil, err
	}
	config = rest.CopyConfig(config)
	config.WarningHandler = rest.NoWarnings{}
	c.config = config
	c.quiet, err = client.New(config, client.Options{Scheme: scheme, Mapper: c.RESTMapper()})
	return c, err
}

// open connects for a verb that makes no sense without Sundown.
func (a *app) open(args []string) (*cluster, selection, error) {
	selected, err := a.selection(args)
	if err != nil {
		return nil, selected, err
	}
	c, err := a.connect()
	if err != nil {
		return nil, selected, err
	}
	_, err = c.RESTMapper().RESTMapping(v1alpha1.GroupVersion.WithKind("TerminationPolicy").GroupKind(), v1alpha1.GroupVersion.Version)
	if meta.IsNoMatchError(err) {
		err = errNotInstalled
	}
	return c, selected, err
}

// edit changes a node as it is stored, and writes it with its resourceVersion.
func (c *cluster) edit(ctx context.Context, target *corev1.Node, change func(*corev1.Node) error, options ...client.PatchOption) error {
	return retry.RetryOnConflict(wait.Backoff{Steps: 10, Duration: 10 * time.Millisecond, Jitter: 1}, func() error {
		stored := &corev1.Node{}
		if err := c.Get(ctx, client.ObjectKeyFromObject(target), stored); err != nil {
			return err
		}
		if stored.UID != target.UID {
			return apierrors.NewNotFound(corev1.Resource("nodes"), target.Name)
		}
		node := stored.DeepCopy()
		if err := change(node); err != nil || equality.Semantic.DeepEqual(node, stored) {
			return err
		}
		return c.Patch(ctx, node, client.MergeFromWithOptions(stored, client.MergeFromWithOptimisticLock{}), options...)
	})
}

// each acts on every node, as kubectl does, even if some fail.
func each(nodes []*corev1.Node, act func(*corev1.Node) error) error {
	var errs []error
	for _, node := range nodes {
		if err := act(node); err != nil {
			errs = append(errs, fmt.Errorf("node %s: %w", node.Name, err))
		}
	}
	return errors.Join(errs...)
}
