package termination

import (
	"context"
	"fmt"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/controllers/internal/seallist"
	"github.com/sundown-dev/sundown/controllers/internal/surgerestore"
	"github.com/sundown-dev/sundown/controllers/prerequisites"
	"github.com/sundown-dev/sundown/drain"
	"github.com/sundown-dev/sundown/provider"
)

// Options configure the reconciler.
type Options struct {
	// Client makes the requests that controller-runtime's client would retry by itself.
	Client kubernetes.Interface
	// Namespace is where Sundown is installed.
	Namespace string
	Providers provider.Set
	// Settle is how long the API servers may take to enforce a new seal.
	Settle time.Duration
	// MaxSealed is how many sealed nodes make an empty one wait for its seal.
	MaxSealed int
	// Fallback is how long to wait for a watch event before trying again without one.
	Fallback time.Duration
	// PlaceholderImage is what placeholders run, if not the default.
	PlaceholderImage string
}

const sealsByLabel = "nodes are sealed by their labels, and each slows the creation of every pod; " +
	"if the SealList sundown exists, delete it, or the nodes in it will take no pods"

// Setup adds the reconciler to the manager, whose cache must be set up by package caches.
func Setup(mgr manager.Manager, options Options) error {
	// Before the manager starts, adding an index does not block, so there is nothing to cancel.
	if err := drain.IndexUnready(context.Background(), mgr.GetFieldIndexer()); err != nil {
		return err
	}
	if err := surgerestore.Setup(mgr); err != nil {
		return err
	}
	r := newReconciler(options, mgr.GetClient(), mgr.GetAPIReader(), mgr.GetEventRecorder("sundown"))
	if err := mgr.Add(r.ownerEvents); err != nil {
		return fmt.Errorf("add the sender of Events: %w", err)
	}
	logger := mgr.GetLogger().WithName("termination")
	r.watchesServices = mayWatch(options.Client, logger, []prerequisites.Permission{{Resource: "services"}},
		"nodes leave the load balancers at their cordon, even with an endpoint of a Service whose externalTrafficPolicy is Local")
	r.watchesWorkloads = mayWatch(options.Client, logger, prerequisites.ScaleDownResources(),
		"scale-down keeps every node that runs a Job, knows no attach limits, and cannot tell when a StatefulSet wants fewer pods")
	if _, err := mgr.GetRESTMapper().RESTMapping(v1alpha1.GroupVersion.WithKind("SealList").GroupKind()); err != nil {
		logger.Error(err, "until a restart with the CRD seallists.sundown.dev, "+sealsByLabel)
	} else if mayWatch(options.Client, logger, []prerequisites.Permission{{Group: v1alpha1.GroupVersion.Group, Resource: "seallists"}}, sealsByLabel) {
		r.seals = seallist.New(mgr.GetClient())
	}
	c, err := controller.New("termination", mgr, controller.Options{
		Reconciler:              r,
		MaxConcurrentReconciles: 16,
		// The default backoff grows to a quarter of an hour.
		RateLimiter: workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](50*time.Millisecond, 10*time.Second),
		// A standby keeps its watches running, and so takes over at once.
		EnableWarmup: new(true),
		LogConstructor: func(request *reconcile.Request) logr.Logger {
			if request == nil {
				return logger
			}
			return logger.WithValues("node", request.Name)
		},
	})
	if err != nil {
		return fmt.Errorf("create the termination controller: %w", err)
	}
	for _, s := range append(r.watches(mgr.GetCache()), source.Func(r.waker.attach)) {
		if err := c.Watch(s); err != nil {
			return fmt.Errorf("watch for the termination controller: %w", err)
		}
	}
	return nil
}

// mayWatch is false under the role of an earlier release, where the watches would keep the controller from starting.
func mayWatch(client kubernetes.Interface, logger logr.Logger, resources []prerequisites.Permission, otherwise string) bool {
	ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
	defer cancel()
	err := prerequisites.Permissions(ctx, client, prerequisites.ToWatch(resources))
	if err != nil {
		logger.Error(err, "until a restart with that permission, "+otherwise)
	}
	return err == nil
}
