package v1alpha1

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// RecordVersion is the version of every Commit record, and of most State records.
const RecordVersion = 1

// RecordVersionWithReason is that of a State whose removal is a trigger's or a maintenance's, until its commit.
// The first release would take such a removal for a request, and so has to refuse the record.
const RecordVersionWithReason = 2

// State is everything that Sundown remembers about a node. It lives in AnnotationState, so that
// any replica can carry on from it.
type State struct {
	Version int `json:"version"`
	// NodeUID names the Node that the record was written for. The first release wrote none.
	NodeUID types.UID `json:"nodeUID,omitempty"`
	// Phase is the phase that the controller last wrote. Where the label differs, someone has
	// requested or cancelled a removal since.
	Phase Phase `json:"phase,omitempty"`
	// Since is when the node entered Phase. In underutilized it is the idle clock.
	Since time.Time `json:"since,omitzero"`
	// EmptySince is the same clock for terminateEmptyAfter.
	EmptySince time.Time `json:"emptySince,omitzero"`
	// Cordoned is set while someone else has cordoned an underutilized node. Its clocks start again afterwards.
	Cordoned bool `json:"cordoned,omitempty"`
	// RestUntil is the end of the cooldown, after an automatic removal was given up.
	RestUntil time.Time `json:"restUntil,omitzero"`
	// NotBack are the workloads that such a removal has left short of Ready pods, for as long as they are.
	NotBack *Displaced `json:"notBack,omitempty"`
	// Matched has, with commas between, when the node was first seen to match each trigger that has a `for`.
	Matched string `json:"matched,omitempty"`
	// Cooldown is set after a cancel, for as long as triggers and scale-down leave the node alone.
	Cooldown *Cooldown `json:"cooldown,omitempty"`
	// Joining is set while a new node has never been Ready, for its first minutes.
	Joining bool `json:"joining,omitempty"`
	// Request is left by the webhook, for the controller to take up.
	Request *Request `json:"request,omitempty"`
	// Removal is set from terminable on.
	Removal *Removal `json:"removal,omitempty"`
	// Settings are the policy's, while the node is leaving or carries the finalizer.
	Settings *Settings `json:"settings,omitempty"`
	// Discarded is set once the records of another Node's removal were taken off this one, until someone dismisses that.
	Discarded bool `json:"discarded,omitempty"`
}

// Cooldown lasts for the trigger's giveUpAfter, as that is now. So an edit of the policy can end it.
type Cooldown struct {
	Trigger string    `json:"trigger"`
	Since   time.Time `json:"since"`
}

// Request says who asked for a removal, and when.
type Request struct {
	// By is empty where the request did not pass the webhook, which alone sees user names.
	By string    `json:"by,omitempty"`
	At time.Time `json:"at"`
	// Machine is the one that was behind the Node then. The first release recorded none.
	Machine *MachineIdentity `json:"machine,omitempty"`
}

// Removal is one attempt to remove a node. A cancel ends it, and the next request starts another.
type Removal struct {
	Request
	// Automatic is set if nobody asked.
	Automatic bool `json:"automatic,omitempty"`
	// Reason is set for a trigger and for maintenance.
	Reason Reason `json:"reason,omitempty"`
	// DrainOnly is set if the removal ends with the drain, and Shrinks if a trigger's machine is not replaced.
	DrainOnly bool `json:"drainOnly,omitempty"`
	Shrinks   bool `json:"shrinks,omitempty"`
	// Urgent is set while an urgent trigger lets the removal do without a slot.
	Urgent bool `json:"urgent,omitempty"`
	// Unchecked is set if the drain began without the checks that only a termination needs.
	Unchecked bool `json:"unchecked,omitempty"`
	// BootID is the node's, as of the end of a drain-only removal's drain. Another shows that it has restarted.
	BootID string `json:"bootID,omitempty"`
	// BlockedSince is kept for an automatic removal, which gives up.
	BlockedSince time.Time `json:"blockedSince,omitzero"`
	// DrainStarted is when the node was cordoned.
	DrainStarted time.Time `json:"drainStarted,omitzero"`
	// LeftLoadBalancers is when the node was excluded from them.
	LeftLoadBalancers time.Time `json:"leftLoadBalancers,omitzero"`
	// VolumesSince is when nothing but volumes was left to wait for.
	VolumesSince time.Time `json:"volumesSince,omitzero"`
	// Deadline is the one in force.
	Deadline SeenDeadline `json:"deadline,omitzero"`
	// MachineSeen names the provider and the providerID, once the one has found the other.
	MachineSeen string `json:"machineSeen,omitempty"`
	// LocalVolumes names, with commas between, the volumes that have blocked the removal as local data, and the
	// hostPath volumes that pods have used during it. Once its pod has gone, nothing else ties one to its machine.
	LocalVolumes string `json:"localVolumes,omitempty"`
	// AwaitsRollout has, with commas between, the UIDs of the pods that would have surged, and are kept until
	// somebody else's rollout replaces them.
	AwaitsRollout string `json:"awaitsRollout,omitempty"`
	// Displaced is kept for a scale-down, from just before its first eviction.
	Displaced *Displaced `json:"displaced,omitempty"`
	// JustJoined has, with commas between, the UIDs of the nodes that were created before the drain, but in the same second.
	JustJoined string `json:"justJoined,omitempty"`
	// FailedReplacement is set if the node came to replace another, and does not work.
	FailedReplacement bool `json:"failedReplacement,omitempty"`
	// EndedByOthers is set if someone else had drained the node, and begun to terminate its machine.
	EndedByOthers bool `json:"endedByOthers,omitempty"`
	// TakenOverBy is set once another machine has been seen behind the Node. It stops the removal.
	TakenOverBy *MachineIdentity `json:"takenOverBy,omitempty"`
	// Refused is the last refusal that lifted a commit, and Refusals counts them.
	Refused  Refusal `json:"refused,omitzero"`
	Refusals int     `json:"refusals,omitempty"`
	// Changed is what a cancel has to undo.
	Changed Changes `json:"changed,omitzero"`
}

// SeenDeadline is a deadline as it was typed, and when we first saw it. A duration never counts from
// before that, so setting one late does not make it due at once.
type SeenDeadline struct {
	Value string    `json:"value"`
	Seen  time.Time `json:"seen"`
}

// ID tells this removal from every other removal of the same node.
func (r *Removal) ID() string {
	if r == nil {
		return ""
	}
	return r.At.UTC().Format(time.RFC3339Nano)
}

// Commit is written before the first call to terminate a machine, and so orders that call against a
// cancel. It lives in AnnotationCommit. From then on only what it says is used.
type Commit struct {
	Version    int          `json:"version"`
	NodeUID    types.UID    `json:"nodeUID,omitempty"`
	At         time.Time    `json:"at"`
	Provider   ProviderName `json:"provider"`
	ProviderID string       `json:"providerID,omitempty"`
	// Replace is false if the machine's group is to shrink.
	Replace bool `json:"replace"`
	// Refusal closes the commit to new calls, until it can be lifted.
	Refusal *Refusal `json:"refusal,omitempty"`
}

// Refusal is a provider's definite no to terminating a machine.
type Refusal struct {
	Message string `json:"message"`
	// RetryAt is when the provider is next called.
	RetryAt time.Time `json:"retryAt"`
	// Retained is set if the machine has left its group, and is kept until a person ends it.
	Retained bool `json:"retained,omitempty"`
}

// Records are what Sundown has stored on a Node.
type Records struct {
	State  State
	Commit *Commit
}

// MachineRetained reports whether the node's provider has said so. Its removal then counts as over, for slots and for rolls.
func MachineRetained(node *corev1.Node) bool {
	if !strings.Contains(node.Annotations[AnnotationState]+node.Annotations[AnnotationCommit], `"retained"`) {
		return false // which saves reading the records at every event of every node
	}
	records, _ := ReadRecords(node) // an unreadable record says nothing
	removal, commit := records.State.Removal, records.Commit
	return (removal != nil && removal.Refused.Retained) || (commit != nil && commit.Refusal != nil && commit.Refusal.Retained)
}

// ReadRecords loads both records. Its error wraps ErrForeignRecord only if that is all that is wrong.
func ReadRecords(node *corev1.Node) (Records, error) {
	state, stateErr := ReadState(node)
	commit, commitErr := ReadCommit(node)
	errs := []error{stateErr, commitErr}
	unreadable := slices.DeleteFunc(slices.Clone(errs), func(err error) bool { return errors.Is(err, ErrForeignRecord) })
	return Records{State: state, Commit: commit}, cmp.Or(errors.Join(unreadable...), errors.Join(errs...))
}

// ReadState returns the node's State, which is empty if it has none. After an error the record
// must be left as it is, since a later release may have written it; but see ErrForeignRecord.
func ReadState(node *corev1.Node) (State, error) {
	state, err := readRecord[State](node, AnnotationState)
	switch {
	case state == nil:
		return State{}, err
	case state.Phase != PhaseInService && !slices.Contains(Phases(), state.Phase):
		return State{}, fmt.Errorf("annotation %s has the unknown phase %q", AnnotationState, state.Phase)
	case state.Phase.Leaving() != (state.Removal != nil):
		return State{}, fmt.Errorf("annotation %s has a removal that does not go with its phase (%s)", AnnotationState, state.Phase.Describe())
	case state.Version == RecordVersionWithReason && (state.Removal == nil || state.Removal.Reason == ""):
		return State{}, fmt.Errorf("annotation %s has version %d, but not the reason that goes with that", AnnotationState, state.Version)
	case foreign(node, state.NodeUID, state.firstWritten()):
		return State{}, fmt.Errorf("annotation %s %w", AnnotationState, ErrForeignRecord)
	}
	return *state, nil
}

// WriteState stores the state on the node. An empty state leaves no annotation.
// The version depends on the commit, so write that first.
func WriteState(node *corev1.Node, state State) error {
	state.Version, state.NodeUID = RecordVersion, node.UID
	if state == (State{Version: RecordVersion, NodeUID: node.UID}) {
		return writeRecord[State](node, AnnotationState, nil)
	}
	if state.Removal != nil && state.Removal.Reason != "" && !Committed(node) {
		state.Version = RecordVersionWithReason
	}
	if state.Settings != nil {
		state.Settings = state.Settings.forRecord()
	}
	return writeRecord(node, AnnotationState, &state)
}

// ReadCommit returns the node's Commit, or nil if it has none.
func ReadCommit(node *corev1.Node) (*Commit, error) {
	commit, err := readRecord[Commit](node, AnnotationCommit)
	if commit != nil && foreign(node, commit.NodeUID, commit.At) {
		return nil, fmt.Errorf("annotation %s %w", AnnotationCommit, ErrForeignRecord)
	}
	return commit, err
}

// WriteCommit stores the commit on the node, or lifts it if commit is nil.
func WriteCommit(node *corev1.Node, commit *Commit) error {
	if commit == nil {
		return writeRecord[Commit](node, AnnotationCommit, nil)
	}
	stamped := *commit
	stamped.Version, stamped.NodeUID = RecordVersion, node.UID
	return writeRecord(node, AnnotationCommit, &stamped)
}

// Committed reports whether the node carries a commit, readable or not.
func Committed(node *corev1.Node) bool {
	return metav1.HasAnnotation(node.ObjectMeta, AnnotationCommit)
}

func readRecord[T State | Commit](node *corev1.Node, key string) (*T, error) {
	raw, ok := node.Annotations[key]
	if !ok {
		return nil, nil
	}
	// The version comes first: another version may give the other fields other types.
	var head struct {
		Version int `json:"version"`
	}
	if err := json.Unmarshal([]byte(raw), &head); err != nil {
		return nil, fmt.Errorf("annotation %s is not a record: %w", key, err)
	}
	latest := RecordVersion
	if key == AnnotationState {
		latest = RecordVersionWithReason
	}
	if head.Version < RecordVersion || head.Version > latest {
		return nil, fmt.Errorf("annotation %s has version %d, and this release reads up to version %d", key, head.Version, latest)
	}
	var record T
	if err := json.Unmarshal([]byte(raw), &record); err != nil {
		return nil, fmt.Errorf("annotation %s has version %d, and is damaged: %w", key, head.Version, err)
	}
	return &record, nil
}

func writeRecord[T State | Commit](node *corev1.Node, key string, record *T) error {
	if record == nil {
		delete(node.Annotations, key)
		return nil
	}
	raw, err := json.Marshal(record)
	if err != nil {
		return fmt.Errorf("encode annotation %s: %w", key, err)
	}
	metav1.SetMetaDataAnnotation(&node.ObjectMeta, key, string(raw))
	return nil
}
