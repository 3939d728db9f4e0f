package v1alpha1

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// NodeKey is a key that has a meaning on a Node.
type NodeKey struct {
	Name   string
	Place  Place
	Writer Writer
	// Protects is set for a key that has its meaning in the other Place too: a mix-up must not cost a machine.
	Protects bool
}

// Place is where a key belongs.
type Place string

// The places.
const (
	Label      Place = "label"
	Annotation Place = "annotation"
)

// Writer is who may set a key. The guard enforces it.
type Writer int

// The writers. A deleter is someone who may delete the Node.
const (
	SundownAlone Writer = iota
	SundownAndDeleters
	Deleters
	Anyone
)

// nodeKeys is the one list for the guard, for Release and for IgnoredKeys. Holds are prefixes, and anyone's to set.
var nodeKeys = []NodeKey{
	{Name: LabelPolicy, Place: Label, Writer: SundownAlone},
	{Name: LabelPhase, Place: Label, Writer: SundownAndDeleters},
	{Name: LabelReason, Place: Label, Writer: SundownAlone},
	{Name: LabelBlockedBy, Place: Label, Writer: SundownAlone},
	{Name: LabelSealed, Place: Label, Writer: SundownAlone},
	{Name: LabelSealListed, Place: Label, Writer: SundownAlone},
	{Name: LabelMachine, Place: Label, Writer: SundownAlone},
	{Name: AnnotationDetail, Place: Annotation, Writer: SundownAlone},
	{Name: AnnotationState, Place: Annotation, Writer: SundownAlone},
	{Name: AnnotationCommit, Place: Annotation, Writer: SundownAlone},
	{Name: AnnotationUnmanaged, Place: Annotation, Writer: Deleters, Protects: true},
	{Name: AnnotationDeadline, Place: Annotation, Writer: Deleters},
	{Name: AnnotationUrgent, Place: Annotation, Writer: Deleters},
	{Name: AnnotationWaitForReplacement, Place: Annotation, Writer: Deleters},
	{Name: AnnotationDiscardLocalData, Place: Annotation, Writer: Deleters},
	{Name: AnnotationMaintenance, Place: Annotation, Writer: Anyone},
	{Name: AnnotationDoNotDisrupt, Place: Annotation, Writer: Anyone, Protects: true},
}

// NodeKeys returns Sundown's labels and annotations.
func NodeKeys() []NodeKey { return slices.Clone(nodeKeys) }

// Sundown reports whether Sundown is among the writers.
func (w Writer) Sundown() bool { return w == SundownAlone || w == SundownAndDeleters }

func (p Place) of(node *corev1.Node) map[string]string {
	if p == Label {
		return node.Labels
	}
	return node.Annotations
}

// IgnoredKeys describes each of the node's labels and annotations that is in Sundown's domain and has
// no effect. Whoever set one may be counting on it.
func IgnoredKeys(node *corev1.Node) []string {
	var found []string
	for place, other := range map[Place]string{Label: "an annotation", Annotation: "a label"} {
		for key := range place.of(node) {
			switch i := slices.IndexFunc(nodeKeys, func(k NodeKey) bool { return k.Name == key }); {
			case !InDomain(key), PreDrain.has(key), PreTerminate.has(key):
			case i < 0:
				found = append(found, fmt.Sprintf("the node's %s %s is ignored: Sundown has no such key; check its spelling (a hold is %sNAME or %sNAME)",
					place, key, PreDrain, PreTerminate))
			case nodeKeys[i].Place != place && !nodeKeys[i].Protects:
				found = append(found, fmt.Sprintf("the node's %s %s is ignored: it is read only as %s", place, key, other))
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
