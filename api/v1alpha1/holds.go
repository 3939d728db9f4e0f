package v1alpha1

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// HoldPoint is where a hold keeps a node. Its value is the prefix of the keys that do so.
type HoldPoint string

// Anyone may hold a node with an annotation or a label of one of these prefixes and a name of their own.
const (
	// PreDrain holds a node in terminable, before anything is disturbed.
	PreDrain HoldPoint = "pre-drain.sundown.dev/"
	// PreTerminate holds a node in drained, before the commit.
	PreTerminate HoldPoint = "pre-terminate.sundown.dev/"
)

// Holds returns the keys of the node's holds at one point, sorted. Their values do not matter. Labels
// count as well as annotations, since the two are easily mixed up and the mistake would cost a machine.
func Holds(node *corev1.Node, point HoldPoint) []string {
	var keys []string
	for _, values := range []map[string]string{node.Annotations, node.Labels} {
		for key := range values {
			if point.has(key) {
				keys = append(keys, key)
			}
		}
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

// has ignores case, as the API server does when it validates an annotation's key.
func (p HoldPoint) has(key string) bool {
	return len(key) >= len(p) && strings.EqualFold(key[:len(p)], string(p))
}
