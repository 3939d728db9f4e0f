package placeholder

import (
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/drain"
	"github.com/sundown-dev/sundown/internal/fit"
)

type term = corev1.NodeSelectorTerm

// nodeAffinity is the pod's own, narrowed to the zones of its volumes.
func nodeAffinity(pod *corev1.Pod, volumes []*corev1.PersistentVolume, node *corev1.Node) *corev1.NodeAffinity {
	affinity := &corev1.NodeAffinity{}
	if a := pod.Spec.Affinity; a != nil && a.NodeAffinity != nil {
		affinity = a.NodeAffinity.DeepCopy()
	}
	for _, volume := range volumes {
		for _, selector := range fit.SelectorsOf(volume) {
			require(affinity, withoutHost(selector.NodeSelectorTerms, node))
		}
	}
	// Otherwise the cordon does this.
	if drain.ToleratesCordon(pod) {
		leaving := []string{string(v1alpha1.PhaseDraining), string(v1alpha1.PhaseDrained), string(v1alpha1.PhaseTerminated)}
		require(affinity, []term{{MatchExpressions: []corev1.NodeSelectorRequirement{{Key: v1alpha1.LabelPhase, Operator: corev1.NodeSelectorOpNotIn, Values: leaving}}}})
	}
	return affinity
}

// withoutHost drops what ties a volume to this very node. Whether that data may go is the preflight's question.
func withoutHost(terms []term, node *corev1.Node) (kept []term) {
	for _, t := range terms {
		expressions := slices.DeleteFunc(slices.Clone(t.MatchExpressions), func(r corev1.NodeSelectorRequirement) bool {
			return r.Operator == corev1.NodeSelectorOpIn && len(r.Values) == 1 && (r.Values[0] == node.Name || r.Values[0] == node.Labels[corev1.LabelHostname])
		})
		if len(expressions) == 0 {
			return nil // any node passes this term
		}
		kept = append(kept, term{MatchExpressions: expressions})
	}
	return kept
}

// require makes the affinity hold only where one of the terms does too.
func require(affinity *corev1.NodeAffinity, terms []term) {
	if len(terms) == 0 {
		return
	}
	own, both := []term{{}}, &corev1.NodeSelector{}
	if required := affinity.RequiredDuringSchedulingIgnoredDuringExecution; required != nil {
		own = required.NodeSelectorTerms
	}
	for _, a := range own {
		for _, b := range terms {
			both.NodeSelectorTerms = append(both.NodeSelectorTerms, term{MatchExpressions: slices.Concat(a.MatchExpressions, b.MatchExpressions), MatchFields: a.MatchFields})
		}
	}
	affinity.RequiredDuringSchedulingIgnoredDuringExecution = both
}

// antiAffinity keeps the placeholder off the nodes that its pod's anti-affinity rules out, and apart from the placeholders of
// replicas that cannot share a node. A rule for a zone is left out: the pod itself, which is still there, would close its own.
func antiAffinity(pod, placeholder *corev1.Pod) *corev1.PodAntiAffinity {
	var terms []corev1.PodAffinityTerm
	alone := slices.ContainsFunc(pod.Spec.Containers, func(c corev1.Container) bool {
		return slices.ContainsFunc(c.Ports, func(p corev1.ContainerPort) bool { return p.HostPort > 0 })
	})
	// A placeholder may have no port, so it keeps away from the replicas that have this one.
	if shared := sharedLabels(pod); alone && len(shared) > 0 {
		terms = append(terms, corev1.PodAffinityTerm{TopologyKey: corev1.LabelHostname, Namespaces: []string{pod.Namespace}, LabelSelector: metav1.SetAsLabelSelector(shared)})
	}
	if a := pod.Spec.Affinity; a != nil && a.PodAntiAffinity != nil {
		for _, t := range a.PodAntiAffinity.DeepCopy().RequiredDuringSchedulingIgnoredDuringExecution {
			if t.TopologyKey != corev1.LabelHostname {
				continue
			}
			if t.NamespaceSelector == nil && len(t.Namespaces) == 0 {
				t.Namespaces = []string{pod.Namespace}
			}
			t.MatchLabelKeys, t.MismatchLabelKeys = nil, nil // the API server has merged them into the selector
			selector, err := metav1.LabelSelectorAsSelector(t.LabelSelector)
			alone, terms = alone || (err == nil && selector.Matches(labels.Set(pod.Labels))), append(terms, t)
		}
	}
	if alone {
		replicas := map[string]string{v1alpha1.LabelPlaceholder: placeholder.Labels[v1alpha1.LabelPlaceholder]}
		terms = append(terms, corev1.PodAffinityTerm{TopologyKey: corev1.LabelHostname, LabelSelector: metav1.SetAsLabelSelector(replicas)})
	}
	if len(terms) == 0 {
		return nil
	}
	return &corev1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: terms}
}

// sharedLabels are the pod's labels, without those that tell it from the other replicas.
func sharedLabels(pod *corev1.Pod) labels.Set {
	shared := maps.Clone(pod.Labels)
	for _, key := range []string{appsv1.StatefulSetPodNameLabel, appsv1.PodIndexLabel, batchv1.JobCompletionIndexAnnotation} {
		delete(shared, key)
	}
	return shared
}
