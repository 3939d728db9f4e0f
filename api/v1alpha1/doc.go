// Package v1alpha1 is Sundown's contract with a cluster: the TerminationPolicy and how it matches
// nodes, every label and annotation key, and the records that Sundown keeps on a Node.
//
// Nothing here calls the API server.
//
// +kubebuilder:object:generate=false
// +groupName=sundown.dev
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion names this API.
var GroupVersion = schema.GroupVersion{Group: "sundown.dev", Version: "v1alpha1"}

// AddToScheme registers this API's kinds.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion, &TerminationPolicy{}, &TerminationPolicyList{}, &SealList{}, &SealListList{})
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}
