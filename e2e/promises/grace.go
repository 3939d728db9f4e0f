package promises

import (
	"encoding/json"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sundown-dev/sundown/hack/localcluster"
)

// checkPodRequests judges refused requests too: that one did no harm was not Sundown's doing.
func checkPodRequests(record Record) (found []Violation, err error) {
	pods := map[string]History[*corev1.Pod]{}
	for _, pod := range record.Pods {
		pods[nameOf(pod[0].Object)] = pod
	}
	for _, r := range record.Requests {
		name := r.Namespace + "/" + r.Name
		// A request that was turned away unread has no body in the log.
		if r.Resource != "pods" || r.DryRun || pods[name] == nil || len(r.Body) == 0 {
			continue
		}
		var fault string
		if r.Subresource == "eviction" {
			fault, err = evictionFault(r)
		} else if r.Verb == "delete" {
			fault, err = deleteFault(r, pods[name], record.Nodes)
		}
		if err != nil {
			return nil, fmt.Errorf("read the request about pod %s: %w", name, err)
		}
		if fault != "" {
			found = append(found, Violation{Promise: Grace, Object: name, Evidence: fault})
		}
	}
	return found, nil
}

func evictionFault(r localcluster.Request) (string, error) {
	eviction := policyv1.Eviction{DeleteOptions: &metav1.DeleteOptions{}}
	if err := json.Unmarshal(r.Body, &eviction); err != nil {
		return "", err
	}
	switch options := eviction.DeleteOptions; {
	case options == nil || options.Preconditions == nil || options.Preconditions.UID == nil:
		return "Sundown evicted it without its UID", nil
	case options.GracePeriodSeconds != nil:
		return fmt.Sprintf("Sundown evicted it with a grace of %ds in place of its own", *options.GracePeriodSeconds), nil
	}
	return "", nil
}

func deleteFault(r localcluster.Request, pod History[*corev1.Pod], nodes []Node) (string, error) {
	var options metav1.DeleteOptions
	if err := json.Unmarshal(r.Body, &options); err != nil {
		return "", err
	}
	if grace := options.GracePeriodSeconds; grace != nil && *grace < 1 {
		return "Sundown deleted it by force", nil
	}
	hosts := slices.DeleteFunc(slices.Clone(nodes), func(node Node) bool {
		return !pod.ever(func(p *corev1.Pod) bool { return p.Spec.NodeName == node.Name })
	})
	underDeadline := func(node *corev1.Node) bool {
		removal := stateOf(node).Removal
		return removal != nil && happenedBy(removal.Deadline.Seen, r.Time)
	}
	if len(hosts) > 0 && !slices.ContainsFunc(hosts, func(n Node) bool { return n.History.ever(underDeadline) || n.History.endUnseen() }) {
		return "Sundown deleted it, and its node had no deadline", nil
	}
	return "", nil
}
