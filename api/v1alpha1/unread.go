package v1alpha1

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// The keys that have a meaning on a Node, by where they have it. Holds have one in both places.
var (
	eitherKeys     = []string{AnnotationUnmanaged, AnnotationDoNotDisrupt}
	labelKeys      = []string{LabelPolicy, LabelPhase, LabelBlockedBy, LabelSealed, LabelMachine}
	annotationKeys = []string{AnnotationDetail, AnnotationState, AnnotationCommit, AnnotationUrgent, AnnotationDiscardLocalData, AnnotationDeadline}
)

// IgnoredKeys describes each of the node's labels and annotations that is in Sundown's domain and has
// no effect. Whoever set one may be counting on it.
func IgnoredKeys(node *corev1.Node) []string {
	var found []string
	for _, place := range []struct {
		kind, other      string
		values           map[string]string
		known, misplaced []string
	}{
		{"label", "an annotation", node.Labels, labelKeys, annotationKeys},
		{"annotation", "a label", node.Annotations, annotationKeys, labelKeys},
	} {
		for key := range place.values {
			switch {
			case !InDomain(key), slices.Contains(place.known, key), slices.Contains(eitherKeys, key), PreDrain.has(key), PreTerminate.has(key):
			case slices.Contains(place.misplaced, key):
				found = append(found, fmt.Sprintf("the node's %s %s is ignored: it is read only as %s", place.kind, key, place.other))
			default:
				found = append(found, fmt.Sprintf("the node's %s %s is ignored: Sundown has no such key; check its spelling (a hold is %sNAME or %sNAME)",
					place.kind, key, PreDrain, PreTerminate))
			}
		}
	}
	slices.Sort(found)
	return found
}

// InDomain reports whether the prefix of a label's or an annotation's key is sundown.dev, or a subdomain of it.
func InDomain(key string) bool {
	prefix, _, _ := strings.Cut(strings.ToLower(key), "/")
	return prefix == GroupVersion.Group || strings.HasSuffix(prefix, "."+GroupVersion.Group)
}
