package drain

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// ServesLocalTraffic reports whether one of the pods is a Ready endpoint of a Service whose load
// balancer reaches it only through its own node, and has not been told to stop. With evenIfUnready, a
// pod counts although it fails a probe just now, since a node that has left does not go back.
//
// It matches selectors as the EndpointSlice controller does, which spares a cache of every endpoint in the cluster.
func ServesLocalTraffic(ctx context.Context, reader client.Reader, pods []corev1.Pod, evenIfUnready bool) (bool, error) {
	local := map[string][]corev1.Service{}
	for i := range pods {
		pod := &pods[i]
		if pod.DeletionTimestamp != nil || Finished(pod) {
			continue
		}
		if _, read := local[pod.Namespace]; !read {
			var services corev1.ServiceList
			if err := reader.List(ctx, &services, client.InNamespace(pod.Namespace)); err != nil {
				return false, fmt.Errorf("list the Services in namespace %s: %w", pod.Namespace, err)
			}
			local[pod.Namespace] = slices.DeleteFunc(services.Items, func(s corev1.Service) bool { return !LocalTraffic(&s) })
		}
		if slices.ContainsFunc(local[pod.Namespace], func(s corev1.Service) bool {
			return (evenIfUnready || Ready(pod) || s.Spec.PublishNotReadyAddresses) && labels.ValidatedSetSelector(s.Spec.Selector).Matches(labels.Set(pod.Labels))
		}) {
			return true, nil
		}
	}
	return false, nil
}

// LocalTraffic reports whether the Service selects pods, and sends external traffic only to their nodes.
func LocalTraffic(service *corev1.Service) bool {
	return service.Spec.ExternalTrafficPolicy == corev1.ServiceExternalTrafficPolicyLocal && len(service.Spec.Selector) > 0
}
