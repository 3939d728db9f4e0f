package e2e

import (
	"fmt"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Events lists, live, the Kubernetes Events about a node, which outlive it.
func (c *Cluster) Events(node string) []corev1.Event {
	c.t.Helper()
	var list corev1.EventList
	require.NoError(c.t, c.Client.List(c.ctx, &list, client.MatchingFields{"involvedObject.kind": "Node", "involvedObject.name": node}))
	return list.Items
}

// AwaitEvent waits until the node has a Kubernetes Event with that reason, whose message contains all of the substrings.
func (c *Cluster) AwaitEvent(node, reason string, substrings ...string) corev1.Event {
	c.t.Helper()
	return c.awaitEvent("node "+node, func() []corev1.Event { return c.Events(node) }, reason, substrings)
}

// EventsOn lists, live, the Events that Sundown has put on an object of the test's namespace.
func (c *Cluster) EventsOn(object client.Object) []corev1.Event {
	c.t.Helper()
	var list corev1.EventList
	require.NoError(c.t, c.Client.List(c.ctx, &list, client.InNamespace(object.GetNamespace()),
		client.MatchingFields{"involvedObject.uid": string(object.GetUID()), "reportingComponent": "sundown"}))
	return list.Items
}

// AwaitEventOn is like [Cluster.AwaitEvent], for an object of the test's namespace.
func (c *Cluster) AwaitEventOn(object client.Object, reason string, substrings ...string) corev1.Event {
	c.t.Helper()
	return c.awaitEvent(object.GetName(), func() []corev1.Event { return c.EventsOn(object) }, reason, substrings)
}

func (c *Cluster) awaitEvent(subject string, list func() []corev1.Event, reason string, substrings []string) (found corev1.Event) {
	c.t.Helper()
	// An Event's name is not known beforehand, so the journal cannot be asked for it.
	c.Poll(fmt.Sprintf("%s has an Event %s, mentioning %q", subject, reason, substrings), func() error {
		var seen []string
		for _, event := range list() {
			missing := func(s string) bool { return !strings.Contains(event.Message, s) }
			if event.Reason == reason && !slices.ContainsFunc(substrings, missing) {
				found = event
				return nil
			}
			seen = append(seen, event.Reason+": "+event.Message)
		}
		return fmt.Errorf("the Events %q", seen)
	})
	return found
}
