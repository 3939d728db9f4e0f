package surge

import (
	"encoding/json"
	"strconv"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/sundown-dev/sundown/api/v1alpha1"
)

const (
	recordVersion      = 1
	annotationRevision = "deployment.kubernetes.io/revision"
)

// Record is the value of [v1alpha1.AnnotationSurgeState].
type Record struct {
	Version int `json:"version"`
	// Removal is what the surge put on the pod template: the node's name, "@" and the removal's ID.
	Removal string `json:"removal"`
	// Previous is what the template's annotation held before; nil if there was none.
	Previous *string `json:"previous,omitempty"`
	// Revision is the Deployment's revision before the surge. The surge's rollout is the next revision.
	Revision int64 `json:"revision"`
	// Failure keeps the same removal from surging again, once the restore has wiped out every other trace.
	Failure Failure `json:"failure,omitzero"`
	// Withdrawn asks for the surge to be undone although its removal continues. That removal may surge again.
	Withdrawn bool `json:"withdrawn,omitempty"`
	// RestoreRefused is the API server's answer, if it did not let the template be restored.
	RestoreRefused string `json:"restoreRefused,omitempty"`
}

// Begin returns the record of a surge that the removal is about to start.
func Begin(d *appsv1.Deployment, removal string) Record {
	record := Record{Version: recordVersion, Removal: removal, Revision: revisionOf(d)}
	if value, ok := d.Spec.Template.Annotations[v1alpha1.AnnotationSurge]; ok {
		record.Previous = &value
	}
	return record
}

// Read returns the Deployment's record. One that is damaged, or of another version, is never acted on.
func Read(d *appsv1.Deployment) (record Record, found bool) {
	raw, ok := d.Annotations[v1alpha1.AnnotationSurgeState]
	if !ok || json.Unmarshal([]byte(raw), &record) != nil || record.Version != recordVersion || record.Node() == "" {
		return Record{}, false
	}
	return record, true
}

// String returns the record as it is stored.
func (r Record) String() string {
	raw, _ := json.Marshal(r) // only a time past the year 9999 cannot be encoded
	return string(raw)
}

// Node names the node whose removal started the surge.
func (r Record) Node() string {
	node, _, _ := strings.Cut(r.Removal, "@")
	return node
}

// Failed reports whether the surge has been given up.
func (r Record) Failed() bool { return r.Failure.Reason != "" }

// Failure says why a rollout will not bring a new pod.
type Failure struct {
	// Reason is a clause about the Deployment, such as "its rollout has stalled".
	Reason string `json:"reason"`
	// At is when the rollout counts as failed. For a recent refusal, it is in the future.
	At time.Time `json:"at"`
}

// Underway reports whether the named removal is the node's current one. If the node's state cannot be
// read, it assumes so.
func Underway(removal string, node *corev1.Node) bool {
	id, ours := strings.CutPrefix(removal, node.Name+"@")
	if !ours {
		return false
	}
	state, err := v1alpha1.ReadState(node)
	return err != nil || (state.Removal != nil && state.Removal.ID() == id)
}

// Annotations returns those of the Deployment's own annotations that affect a surge, for a cache that keeps no others.
func Annotations(d *appsv1.Deployment) map[string]string {
	kept := map[string]string{}
	for _, key := range []string{v1alpha1.AnnotationSurge, v1alpha1.AnnotationSurgeState, annotationRevision} {
		if value, ok := d.Annotations[key]; ok {
			kept[key] = value
		}
	}
	return kept
}

// Value returns the annotation on the Deployment's pod template.
func Value(d *appsv1.Deployment) string { return d.Spec.Template.Annotations[v1alpha1.AnnotationSurge] }

func revisionOf(d *appsv1.Deployment) int64 {
	revision, _ := strconv.ParseInt(d.Annotations[annotationRevision], 10, 64) // none counts as 0
	return revision
}
