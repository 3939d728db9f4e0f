package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// Selector is a label selector. It is written like any other in Kubernetes, and has bounds so that
// its schema can refuse a mistake.
//
// +kubebuilder:object:generate=true
// +structType=atomic
type Selector struct {
	// MatchLabels are labels that a node must have.
	// +kubebuilder:validation:MaxProperties=32
	// +kubebuilder:validation:XValidation:rule=`self.all(k, k.matches('^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))`,message="each key must be a label key, such as pool or example.com/pool"
	// +optional
	MatchLabels map[string]LabelValue `json:"matchLabels,omitempty"`

	// MatchExpressions must all hold.
	// +kubebuilder:validation:MaxItems=32
	// +listType=atomic
	// +optional
	MatchExpressions []Requirement `json:"matchExpressions,omitempty"`
}

// Requirement is one condition on a label.
//
// +kubebuilder:object:generate=true
// +kubebuilder:validation:XValidation:rule="(self.operator in ['In', 'NotIn']) == (has(self.values) && size(self.values) > 0)",message="In and NotIn need values, and Exists and DoesNotExist take none; for example: {key: pool, operator: In, values: [batch]}"
type Requirement struct {
	// +kubebuilder:validation:MaxLength=317
	// +kubebuilder:validation:XValidation:rule=`self.matches('^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$')`,message="must be a label key, such as pool or example.com/pool"
	Key string `json:"key"`

	// +kubebuilder:validation:Enum=In;NotIn;Exists;DoesNotExist
	Operator metav1.LabelSelectorOperator `json:"operator"`

	// +kubebuilder:validation:MaxItems=256
	// +listType=atomic
	// +optional
	Values []LabelValue `json:"values,omitempty"`
}

// LabelValue is the value of a label.
// ---
// The rule gives the usual mistakes a better message than the pattern's. The whole pattern would exceed CEL's cost limit.
//
// +kubebuilder:validation:MaxLength=63
// +kubebuilder:validation:Pattern=`^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$`
// +kubebuilder:validation:XValidation:rule=`!self.matches(r'[^-\w.]')`,message="must be a label value: letters and digits, with - _ or . between them, such as batch-1"
type LabelValue string

// MatchLabels returns a selector of the nodes that have all of these labels.
func MatchLabels(set map[string]string) Selector {
	s := Selector{MatchLabels: make(map[string]LabelValue, len(set))}
	for key, value := range set {
		s.MatchLabels[key] = LabelValue(value)
	}
	return s
}

func (s Selector) parse() (labels.Selector, error) {
	standard := metav1.LabelSelector{MatchLabels: make(map[string]string, len(s.MatchLabels))}
	for key, value := range s.MatchLabels {
		standard.MatchLabels[key] = string(value)
	}
	for _, r := range s.MatchExpressions {
		requirement := metav1.LabelSelectorRequirement{Key: r.Key, Operator: r.Operator}
		for _, value := range r.Values {
			requirement.Values = append(requirement.Values, string(value))
		}
		standard.MatchExpressions = append(standard.MatchExpressions, requirement)
	}
	return metav1.LabelSelectorAsSelector(&standard)
}
