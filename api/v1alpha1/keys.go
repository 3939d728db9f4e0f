package v1alpha1

import (
	"math"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Where Sundown is installed.
const (
	DefaultNamespace = "sundown-system"
	ServiceAccount   = "sundown"
	LeaseName        = "sundown"
)

// Labels on a Node.
const (
	// LabelPolicy names the policy that manages the node. The webhook sees only nodes that carry it.
	LabelPolicy = "sundown.dev/policy"
	// LabelPhase holds the node's Phase. Operators set it to terminable to request a removal, and remove it to cancel one.
	LabelPhase = "sundown.dev/phase"
	// LabelReason holds the Reason for the node's removal, from terminable on.
	LabelReason = "sundown.dev/reason"
	// LabelBlockedBy holds the Cause of the node's first blocker, only while it is blocked.
	LabelBlockedBy = "sundown.dev/blocked-by"
	// LabelSealed makes the seal policy refuse every new pod on the node.
	LabelSealed = "sundown.dev/sealed"
	// LabelSealListed is beside LabelSealed while the SealList does that instead, which costs the API server less.
	LabelSealListed = "sundown.dev/seal-listed"
	// LabelMachine holds a digest of the machine that a request is for, only while the annotations have no room for the record.
	LabelMachine = "sundown.dev/machine"
)

// Annotations that Sundown writes on a Node.
const (
	// AnnotationDetail lists the node's blockers, one a line, each with its fix.
	AnnotationDetail = "sundown.dev/detail"
	// AnnotationState holds the State record.
	AnnotationState = "sundown.dev/state"
	// AnnotationCommit holds the Commit record.
	AnnotationCommit = "sundown.dev/commit"
)

// Annotations that people write on a Node.
const (
	// AnnotationUnmanaged is a Switch that keeps the node out of every policy. It counts as a label too.
	AnnotationUnmanaged = "sundown.dev/unmanaged"
	// AnnotationUrgent is a Switch that lets a removal start without a slot.
	AnnotationUrgent = "sundown.dev/urgent"
	// AnnotationWaitForReplacement is a Switch that stands for the policy's waitForReplacement, for one request.
	AnnotationWaitForReplacement = "sundown.dev/wait-for-replacement"
	// AnnotationDiscardLocalData is a Switch that lets the machine go although volumes live on it.
	AnnotationDiscardLocalData = "sundown.dev/discard-local-data"
	// AnnotationDeadline holds a Deadline, which overrides the policy's.
	AnnotationDeadline = "sundown.dev/deadline"
	// AnnotationMaintenance holds any text. It drains the node, and keeps it drained until the annotation is removed.
	AnnotationMaintenance = "sundown.dev/maintenance"
	// AnnotationDoNotDisrupt is a Switch. On a pod, it makes a drain wait until the pod has finished.
	// On a node or a pod, it rules out automatic removal.
	AnnotationDoNotDisrupt = "sundown.dev/do-not-disrupt"
)

// LabelDrain, on a pod, takes one of the values below.
const (
	LabelDrain = "sundown.dev/drain"
	// DrainSkip leaves the pod to end with its node.
	DrainSkip = "skip"
	// DrainWaitCompleted makes a drain wait until the pod has finished.
	DrainWaitCompleted = "wait-completed"
)

// The marks of a placeholder pod.
const (
	// LabelPlaceholder holds the UID of the controller of the pod that it keeps room for.
	LabelPlaceholder = "sundown.dev/placeholder"
	// AnnotationPlaceholderFor holds that pod's namespace/name, and AnnotationPlaceholderNode the name of its node.
	AnnotationPlaceholderFor  = "sundown.dev/placeholder-for"
	AnnotationPlaceholderNode = "sundown.dev/placeholder-node"
)

// AnnotationSurge, on a Deployment's pod template, names the removal that rolled it.
const AnnotationSurge = "sundown.dev/surge"

// AnnotationScaleDownDisabled keeps cluster-autoscaler away from a node.
const AnnotationScaleDownDisabled = "cluster-autoscaler.kubernetes.io/scale-down-disabled"

// TaintSealed (NoSchedule) goes with LabelSealed, so that the scheduler seldom picks a node that the seal would refuse.
const TaintSealed = "sundown.dev/sealed"

// TaintTerminable (PreferNoSchedule) marks a node that waits for its drain, so that pods are not moved twice.
const TaintTerminable = "sundown.dev/terminable"

// Finalizer keeps a deleted Node until its removal is done. Nodes carry it under OnDeleteHold.
const Finalizer = "sundown.dev/termination"

// ReasonTerminationStarted is the reason of the denial that answers a converted delete.
const ReasonTerminationStarted metav1.StatusReason = "TerminationStarted"

// GraceConvert, as the gracePeriodSeconds of a Node's delete, has the webhook convert that delete even
// under OnDeleteHold. Kubernetes gives a Node no grace, so the option has no other effect.
const GraceConvert int64 = math.MaxInt32
