package v1alpha1

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestPolicyFor(t *testing.T) {
	const role = "node-role.kubernetes.io/control-plane"
	type labels = map[string]string
	policy := func(name string, priority int32, selector labels) TerminationPolicy {
		return TerminationPolicy{
			ObjectMeta: metav1.ObjectMeta{Name: name},
			Spec:       TerminationPolicySpec{Priority: priority, NodeSelector: MatchLabels(selector)},
		}
	}
	for name, tc := range map[string]struct {
		node     metav1.ObjectMeta
		policies []TerminationPolicy
		want     string
	}{
		"no policy":             {},
		"empty selector":        {policies: []TerminationPolicy{policy("a", 0, nil)}, want: "a"},
		"other pool":            {policies: []TerminationPolicy{policy("a", 0, labels{"pool": "x"})}},
		"highest priority":      {policies: []TerminationPolicy{policy("a", -1, nil), policy("b", 0, nil)}, want: "b"},
		"then first name":       {policies: []TerminationPolicy{policy("b", 1, nil), policy("a", 1, nil)}, want: "a"},
		"broken selector":       {policies: []TerminationPolicy{policy("a", 1, labels{"no spaces": ""}), policy("b", 0, nil)}, want: "b"},
		"name too long":         {policies: []TerminationPolicy{policy(strings.Repeat("a", 64), 0, nil)}},
		"opted out":             {node: metav1.ObjectMeta{Annotations: labels{AnnotationUnmanaged: " Yes"}}, policies: []TerminationPolicy{policy("a", 0, nil)}},
		"opted in again":        {node: metav1.ObjectMeta{Annotations: labels{AnnotationUnmanaged: "false"}}, policies: []TerminationPolicy{policy("a", 0, nil)}, want: "a"},
		"Karpenter's":           {node: metav1.ObjectMeta{Finalizers: []string{"karpenter.sh/termination"}}, policies: []TerminationPolicy{policy("a", 0, nil)}},
		"Gardener's":            {node: metav1.ObjectMeta{Finalizers: []string{"node.machine.sapcloud.io/machine-controller"}}, policies: []TerminationPolicy{policy("a", 0, nil)}},
		"control plane":         {node: metav1.ObjectMeta{Labels: labels{role: ""}}, policies: []TerminationPolicy{policy("a", 0, nil)}},
		"opted out by label":    {node: metav1.ObjectMeta{Labels: labels{AnnotationUnmanaged: "True"}}, policies: []TerminationPolicy{policy("a", 0, nil)}},
		"control plane by name": {node: metav1.ObjectMeta{Labels: labels{role: ""}}, policies: []TerminationPolicy{policy("a", 0, labels{role: ""})}, want: "a"},
	} {
		t.Run(name, func(t *testing.T) {
			got := ""
			if p := PolicyFor(&corev1.Node{ObjectMeta: tc.node}, tc.policies); p != nil {
				got = p.Name
			}
			require.Equal(t, tc.want, got)
		})
	}
}

func TestAControlPlaneRoleHasToBeAskedFor(t *testing.T) {
	for key, value := range map[string]string{
		"node-role.kubernetes.io/etcd": "true", "node-role.kubernetes.io/controlplane": "true", "node-role.kubernetes.io/master": "",
		"node-role.kubernetes.io/api-server": "", "node.kubernetes.io/microk8s-controlplane": "microk8s-controlplane",
		"node-role.kubernetes.io/arbiter": "", "kubernetes.io/role": "master", "node.k0sproject.io/role": "control-plane",
	} {
		node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{key: value, "node-role.kubernetes.io/worker": "true"}}}
		picks := func(r ...Requirement) bool {
			return (&TerminationPolicy{Spec: TerminationPolicySpec{NodeSelector: Selector{MatchExpressions: r}}}).Matches(node)
		}
		require.False(t, picks(), key)
		require.False(t, picks(Requirement{Key: "node-role.kubernetes.io/worker", Operator: metav1.LabelSelectorOpExists}), key)
		require.False(t, picks(Requirement{Key: key, Operator: metav1.LabelSelectorOpNotIn, Values: []LabelValue{"yes"}}), key)
		require.Equal(t, !strings.HasSuffix(key, "/role"), picks(Requirement{Key: key, Operator: metav1.LabelSelectorOpExists}), key)
		require.True(t, picks(Requirement{Key: key, Operator: metav1.LabelSelectorOpIn, Values: []LabelValue{LabelValue(value)}}), key)
	}
	for key, value := range map[string]string{"kubernetes.io/role": "node", "role": "master", "example.com/etcd": "true"} {
		require.True(t, (&TerminationPolicy{}).Matches(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{key: value}}}), key)
	}
}
