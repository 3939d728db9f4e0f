package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// SealListName names the one SealList.
const SealListName = "sundown"

// SealList names the nodes that take no new pods. Sundown writes it, and the admission policy sundown-seal-list reads it.
// That costs a new pod one lookup, however many nodes are sealed.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster
type SealList struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Nodes holds the UID of each sealed Node, by its name.
	// +optional
	Nodes map[string]types.UID `json:"nodes,omitempty"`
}

// SealListList is a list of those.
//
// +kubebuilder:object:root=true
type SealListList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []SealList `json:"items"`
}
