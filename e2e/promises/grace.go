package promises

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/sundown-dev/sundown/api/v1alpha1"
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
		if r.Resource != "pods" || r.DryRun || pods[name] == nil || len(r.Body) == 0 || (r.Verb == "delete" && pods[name].ever(isPlaceholder)) {
			continue
		}
		var fault string
		if r.Subresource == "eviction" {
			fault, err = evictionFault(r, hostsOf(pods[name], record.Nodes))
		} else if r.Verb == "delete" {
			fault, err = deleteFault(r, pods[name], hostsOf(pods[name], record.Nodes))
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

func evictionFault(r localcluster.Request, hosts []Node) (string, error) {
	eviction := policyv1.Eviction{DeleteOptions: &metav1.DeleteOptions{}}
	if err := json.Unmarshal(r.Body, &eviction); err != nil {
		return "", err
	}
	switch options := eviction.DeleteOptions; {
	case options == nil || options.Preconditions == nil || options.Preconditions.UID == nil:
		return "Sundown evicted it without its UID", nil
	case options.GracePeriodSeconds == nil:
	case *options.GracePeriodSeconds < 1:
		return "Sundown evicted it by force", nil
	case !mayHaveHad(hosts, deadlineBy(r.Time)):
		return fmt.Sprintf("Sundown evicted it with a grace of %ds in place of its own, and its node had no deadline", *options.GracePeriodSeconds), nil
	}
	return "", nil
}

func deleteFault(r localcluster.Request, pod History[*corev1.Pod], hosts []Node) (string, error) {
	var options metav1.DeleteOptions
	if err := json.Unmarshal(r.Body, &options); err != nil {
		return "", err
	}
	switch grace := options.GracePeriodSeconds; {
	case grace != nil && *grace < 1:
		return "Sundown deleted it by force", nil
	case mayHaveHad(hosts, deadlineBy(r.Time)):
	case !pod.ever(isDaemon) || (!pod.ever(asksToBeStopped) && !mayHaveHad(hosts, stopsDaemonPods)):
		return "Sundown deleted it, and its node had no deadline", nil
	case grace != nil && !pod.ever(func(p *corev1.Pod) bool { return *grace >= ptr.Deref(p.Spec.TerminationGracePeriodSeconds, 0) }):
		return fmt.Sprintf("Sundown stopped it with a grace of %ds in place of its own, and its node had no deadline", *grace), nil
	}
	return "", nil
}

func hostsOf(pod History[*corev1.Pod], nodes []Node) []Node {
	return slices.DeleteFunc(slices.Clone(nodes), func(node Node) bool {
		return !pod.ever(func(p *corev1.Pod) bool { return p.Spec.NodeName == node.Name })
	})
}

// mayHaveHad is false only if the record shows that none of the nodes ever was in such a state.
func mayHaveHad(nodes []Node, state func(*corev1.Node) bool) bool {
	return len(nodes) == 0 || slices.ContainsFunc(nodes, func(n Node) bool { return n.History.ever(state) || n.History.endUnseen() })
}

func deadlineBy(limit time.Time) func(*corev1.Node) bool {
	return func(node *corev1.Node) bool {
		removal := stateOf(node).Removal
		return removal != nil && happenedBy(removal.Deadline.Seen, limit)
	}
}

func asksToBeStopped(pod *corev1.Pod) bool {
	const key = "cluster-autoscaler.kubernetes.io/enable-ds-eviction"
	return v1alpha1.ReadSwitch(pod.Annotations, key) == v1alpha1.On || v1alpha1.ReadSwitch(pod.Labels, key) == v1alpha1.On
}

func stopsDaemonPods(node *corev1.Node) bool {
	settings := stateOf(node).Settings
	return settings != nil && settings.Drain.DaemonPods == v1alpha1.DaemonPodsStop
}

func isPlaceholder(pod *corev1.Pod) bool {
	return pod.Namespace == v1alpha1.DefaultNamespace && metav1.HasLabel(pod.ObjectMeta, v1alpha1.LabelPlaceholder)
}
