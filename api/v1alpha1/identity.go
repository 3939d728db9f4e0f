package v1alpha1

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// MachineIdentity tells a machine from one that takes over its Node, which keeps its name and its UID.
// A kubelet reports both values, so a change shows that something is wrong, but proves nothing else.
type MachineIdentity struct {
	SystemUUID string `json:"systemUUID,omitempty"`
	MachineID  string `json:"machineID,omitempty"`
}

// MachineOf returns the identity that the node reports now.
func MachineOf(node *corev1.Node) *MachineIdentity {
	// Real values have under 40 characters. The limit keeps a kubelet from filling the record.
	clip := func(value string) string { return fmt.Sprintf("%.128s", value) }
	return &MachineIdentity{SystemUUID: clip(node.Status.NodeInfo.SystemUUID), MachineID: clip(node.Status.NodeInfo.MachineID)}
}

// IsBehind reports whether the node still reports this machine. An identity that was never recorded matches any.
func (m *MachineIdentity) IsBehind(node *corev1.Node) bool {
	now := MachineOf(node)
	// Kernels have differed in the case of the same UUID.
	return m == nil || (strings.EqualFold(m.SystemUUID, now.SystemUUID) && strings.EqualFold(m.MachineID, now.MachineID))
}

func (m *MachineIdentity) String() string {
	return fmt.Sprintf("systemUUID %q, machineID %q", m.SystemUUID, m.MachineID)
}

// TakenOver reports whether another machine is, or has been, behind the node since its removal was asked for.
// That matters only to a removal that terminates: maintenance may well install the machine afresh.
func (r *Removal) TakenOver(node *corev1.Node) bool {
	return r != nil && !r.DrainOnly && (r.TakenOverBy != nil || !r.Machine.IsBehind(node))
}

// SetMachineLabel ties a request that has no record to the machine that the node reports now.
func SetMachineLabel(node *corev1.Node) {
	metav1.SetMetaDataLabel(&node.ObjectMeta, LabelMachine, MachineOf(node).digest())
}

// RequestedMachine returns the machine that a request with no record is for: the node's own, unless LabelMachine names another.
func RequestedMachine(node *corev1.Node) *MachineIdentity {
	machine := MachineOf(node)
	if digest, ok := node.Labels[LabelMachine]; ok && digest != machine.digest() {
		return &MachineIdentity{SystemUUID: "not recorded", MachineID: "not recorded"}
	}
	return machine
}

func (m *MachineIdentity) digest() string {
	sum := sha256.Sum256([]byte(strings.ToLower(m.String())))
	return hex.EncodeToString(sum[:16])
}

// TakenOver reports whether the node's removal was asked for another machine than the one that it has now.
// Unlike Removal.TakenOver, it also covers a request that the controller has not recorded yet.
func TakenOver(node *corev1.Node) bool {
	switch state, _ := ReadState(node); { // an unreadable record names no machine
	case state.Removal != nil:
		return state.Removal.TakenOver(node)
	case state.Request != nil:
		return !state.Request.Machine.IsBehind(node)
	}
	return !RequestedMachine(node).IsBehind(node)
}
