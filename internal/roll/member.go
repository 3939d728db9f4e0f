package roll

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/internal/reasons"
)

// Request is what a node and its removal say about replacements, whatever the policy does.
type Request struct {
	// Exempt is set for a machine that is not to be replaced, and for a replacement that has failed: one is owed in its place already.
	Exempt bool
	// ByDefault is set if it waits unless something says otherwise.
	ByDefault bool
	Asked     v1alpha1.Switch
}

// RequestOf takes the node's removal, or nil for one that is only about to be recorded.
func RequestOf(node *corev1.Node, removal *v1alpha1.Removal) Request {
	reason := reasons.Of(removal)
	return Request{
		Exempt:    reason.Shrinks || !reason.Terminates || (removal != nil && (removal.FailedReplacement || removal.EndedByOthers)),
		ByDefault: reason.WaitsForReplacement,
		Asked:     v1alpha1.ReadSwitch(node.Annotations, v1alpha1.AnnotationWaitForReplacement),
	}
}

// Waits reports whether the removal waits for the replacements that are owed, and is owed one itself.
func (r Request) Waits(settings v1alpha1.Settings) bool {
	if r.Exempt || r.Asked == v1alpha1.Off || WhyNoneWaits(settings) != "" {
		return false
	}
	return r.ByDefault || r.Asked.Protects() || settings.WaitForReplacement != nil
}

// Joins reports whether the removal is part of a roll.
func (r Request) Joins(settings v1alpha1.Settings) bool {
	return r.Waits(settings) || (settings.RollBy != "" && !r.Exempt)
}

// WhyNoneWaits names the setting that keeps every removal from waiting for a replacement, or returns "".
func WhyNoneWaits(settings v1alpha1.Settings) string {
	switch {
	case settings.AfterDelete == v1alpha1.AfterDeleteShrink:
		return "afterDelete: Shrink"
	case cleared(settings):
		return "waitForReplacement: false"
	}
	return ""
}

// cleared reports whether the policy gives up the replacements that it is owed.
func cleared(settings v1alpha1.Settings) bool {
	return settings.WaitForReplacement != nil && !*settings.WaitForReplacement
}

// GroupOf is the node's rollBy label as key=value, or "" if that does not apply. Nodes without the label are one group.
func GroupOf(labels map[string]string, urgent bool, settings v1alpha1.Settings) string {
	if settings.RollBy == "" || urgent {
		return ""
	}
	return settings.RollBy + "=" + labels[settings.RollBy]
}

// Recorded reports whether the policy's status has the node's entry for this removal, as it should be.
func Recorded(policy *v1alpha1.TerminationPolicy, node *corev1.Node, removal *v1alpha1.Removal) bool {
	entry := policy.Status.Roll.Find(node.UID)
	return entry != nil && entry.DrainStarted.Time.Equal(removal.DrainStarted) &&
		entry.NeedsReplacement == RequestOf(node, removal).Waits(policy.Spec.Settings)
}
