package v1alpha1

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// HoldPoint is where a hold keeps a node. Its value is the prefix of the annotations that do so.
type HoldPoint string

// Anyone may hold a node with an annotation of one of these prefixes and a name of their own.
const (
	// PreDrain holds a node in terminable, before anything is disturbed.
	PreDrain HoldPoint = "pre-drain.sundown.dev/"
	// PreTerminate holds a node in drained, before the commit.
	PreTerminate HoldPoint = "pre-terminate.sundown.dev/"
)

// Holds returns the keys of the node's holds at one point, sorted. Their values do not matter.
func Holds(node *corev1.Node, point HoldPoint) []string {
	var keys []string
	for key := range node.Annotations {
		if strings.HasPrefix(key, string(point)) {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return keys
}
