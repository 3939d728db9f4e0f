package termination

import (
	"context"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/sundown-dev/sundown/controllers/prerequisites"
	"github.com/sundown-dev/sundown/drain"
)

// mayWatchServices is false under the role of an earlier release, where the watch would keep the controller from starting.
func mayWatchServices(client kubernetes.Interface, logger logr.Logger) bool {
	ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
	defer cancel()
	err := prerequisites.Permissions(ctx, client, []prerequisites.Permission{{Verb: "list", Resource: "services"}, {Verb: "watch", Resource: "services"}})
	if err != nil {
		logger.Error(err, "until a restart with that permission, nodes leave the load balancers at their cordon, even with an endpoint of a Service whose externalTrafficPolicy is Local")
	}
	return err == nil
}

func (r *reconciler) serviceChanged(ctx context.Context, c change[*corev1.Service], q queue) error {
	// A node that has left the load balancers does not go back, so only a Service that kept one there matters.
	if (c.kind == deleted && drain.LocalTraffic(c.object)) || (c.kind == updated && drain.LocalTraffic(c.previous)) {
		return r.wakeDrainingIn(ctx, q, c.object.Namespace)
	}
	return nil
}
