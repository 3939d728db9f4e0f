package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Where Sundown is installed.
const (
	DefaultNamespace = "sundown-system"
	ServiceAccount   = "sundown"
)

// Labels on a Node.
const (
	// LabelPolicy names the policy that manages the node. The webhook sees only nodes that carry it.
	LabelPolicy = "sundown.dev/policy"
	// LabelPhase holds the node's Phase. Operators set it to terminable to request a removal, and remove it to cancel one.
	LabelPhase = "sundown.dev/phase"
	// LabelBlockedBy holds the Cause of the node's first blocker, only while it is blocked.
	LabelBlockedBy = "sundown.dev/blocked-by"
	// LabelSealed makes the seal policy refuse every new pod on the node.
	LabelSealed = "sundown.dev/sealed"
)

// Annotations that Sundown writes on a Node.
const (
	// AnnotationDetail lists the node's blockers, one a line, each with its way out.
	AnnotationDetail = "sundown.dev/detail"
	// AnnotationState holds the State record.
	AnnotationState = "sundown.dev/state"
	// AnnotationCommit holds the Commit record.
	AnnotationCommit = "sundown.dev/commit"
)

// TaintSealed (NoSchedule) goes with LabelSealed, so that the scheduler seldom picks a node that the seal would refuse.
const TaintSealed = "sundown.dev/sealed"

// ReasonTerminationStarted is the reason of the denial that answers a converted delete.
const ReasonTerminationStarted metav1.StatusReason = "TerminationStarted"
