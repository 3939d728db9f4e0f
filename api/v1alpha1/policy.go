package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// TerminationPolicy says which nodes Sundown manages, and how they leave.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster
type TerminationPolicy struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +kubebuilder:default={}
	// +optional
	Spec TerminationPolicySpec `json:"spec,omitempty"`
}

// TerminationPolicySpec holds a policy's settings. Every field is optional.
//
// +kubebuilder:object:generate=true
type TerminationPolicySpec struct {
	// NodeSelector picks the nodes; empty, it picks all. Control-plane nodes are picked only by a
	// selector that names their role label.
	// +optional
	NodeSelector metav1.LabelSelector `json:"nodeSelector,omitempty"`

	// Priority settles which of several matching policies manages a node: the highest wins, then the first name.
	// +kubebuilder:default=0
	// +optional
	Priority int32 `json:"priority,omitempty"`

	// Drain says how a node is emptied.
	// +kubebuilder:default={}
	// +optional
	Drain DrainSpec `json:"drain,omitempty"`
}

// TerminationPolicyList is a list of policies.
//
// +kubebuilder:object:root=true
type TerminationPolicyList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []TerminationPolicy `json:"items"`
}

// ProviderName names a way to terminate machines.
type ProviderName string

// ProviderNone only deletes the Node, and leaves the machine running.
const ProviderNone ProviderName = "None"
