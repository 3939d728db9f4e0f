package drain

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/internal/surge"
)

const (
	unreadyField = "unready"
	// previewSample bounds the work for a node that is not draining: scale-down takes a snapshot of every
	// node, and a preview need not name the same replacement each time.
	previewSample = 16
)

// Unready reports whether the pod has not become Ready yet, so that a drain could be waiting for it.
func Unready(pod *corev1.Pod) bool {
	return pod.DeletionTimestamp == nil && !Finished(pod) && !Ready(pod)
}

// IndexUnready lets [Take] find a replacement pod in a cache without going through a whole namespace.
// Pods that are Ready take no room in the index.
func IndexUnready(ctx context.Context, indexer client.FieldIndexer) error {
	err := indexer.IndexField(ctx, &corev1.Pod{}, unreadyField, func(object client.Object) []string {
		if pod, ok := object.(*corev1.Pod); ok && Unready(pod) {
			return []string{"true"}
		}
		return nil
	})
	if err != nil {
		return fmt.Errorf("index the pods that are not Ready: %w", err)
	}
	return nil
}

// readReplacements reads nothing unless a budget is short of pods or a rollout is under way.
func (s *Snapshot) readReplacements(ctx context.Context, reader client.Reader) (err error) {
	s.replacements, s.uncreated = map[types.UID]*corev1.Pod{}, map[types.UID]string{}
	leaving := s.leaving()
	for i := range s.Budgets {
		b := &s.Budgets[i]
		if b.Status.DisruptionsAllowed > 0 || b.Status.CurrentHealthy >= b.Status.ExpectedPods {
			continue
		}
		selector := parseSelector(b.Spec.Selector)
		covered := slices.IndexFunc(leaving, func(p *corev1.Pod) bool { return p.Namespace == b.Namespace && selector.Matches(labels.Set(p.Labels)) })
		if covered < 0 {
			continue
		}
		if s.replacements[b.UID], err = s.findReplacement(ctx, reader, b.Namespace, selector, ""); err != nil {
			return err
		}
		if set := controlledBy(leaving[covered], "StatefulSet"); set != nil && s.replacements[b.UID] == nil && s.draining() {
			if err := s.readUncreated(ctx, reader, b, set); err != nil {
				return err
			}
		}
	}
	for _, pod := range leaving {
		d := s.deploymentOf(pod)
		if d == nil || !s.draining() || surge.Value(d) == pod.Annotations[v1alpha1.AnnotationSurge] && !surge.RollingOut(d) {
			continue
		}
		if _, read := s.replacements[d.UID]; !read {
			if s.replacements[d.UID], err = s.findReplacement(ctx, reader, d.Namespace, parseSelector(d.Spec.Selector), surge.Value(d)); err != nil {
				return err
			}
		}
	}
	return nil
}

// readUncreated counts pods, because a StatefulSet's status does not say that a pod was refused.
func (s *Snapshot) readUncreated(ctx context.Context, reader client.Reader, b *policyv1.PodDisruptionBudget, set *metav1.OwnerReference) error {
	var list corev1.PodList
	if err := reader.List(ctx, &list, client.InNamespace(b.Namespace), client.MatchingLabelsSelector{Selector: parseSelector(b.Spec.Selector)}); err != nil {
		return err
	}
	// If the budget covers other workloads too, the missing pod may be one of theirs.
	ofAnother := func(p corev1.Pod) bool {
		owner := controlledBy(&p, "StatefulSet")
		return owner == nil || owner.UID != set.UID
	}
	if len(list.Items) < int(b.Status.ExpectedPods) && !slices.ContainsFunc(list.Items, ofAnother) {
		s.uncreated[b.UID] = set.Name
	}
	return nil
}

// findReplacement picks one of the selected pods that are not Ready: that of the given surge, else one
// that is unschedulable, else the oldest. So the choice changes, and the Node is rewritten, as rarely as possible.
func (s *Snapshot) findReplacement(ctx context.Context, reader client.Reader, namespace string, selector labels.Selector, surged string) (*corev1.Pod, error) {
	var list corev1.PodList
	selected := []client.ListOption{client.InNamespace(namespace), client.MatchingLabelsSelector{Selector: selector}}
	indexed := append(slices.Clone(selected), client.MatchingFields{unreadyField: "true"})
	if !s.draining() {
		indexed = append(indexed, client.Limit(previewSample))
	}
	if reader.List(ctx, &list, indexed...) != nil { // only a cache can have that index
		if err := reader.List(ctx, &list, selected...); err != nil {
			return nil, err
		}
	}

	first := func(yes bool) int {
		if yes {
			return 0
		}
		return 1
	}
	ofSurge := func(p *corev1.Pod) bool { return surged != "" && p.Annotations[v1alpha1.AnnotationSurge] == surged }
	var best *corev1.Pod
	for i := range list.Items {
		pod := &list.Items[i]
		if !Unready(pod) || pod.Spec.NodeName == s.Node.Name {
			continue
		}
		if best == nil || cmp.Or(first(ofSurge(pod))-first(ofSurge(best)), first(Unschedulable(pod))-first(Unschedulable(best)),
			pod.CreationTimestamp.Compare(best.CreationTimestamp.Time), cmp.Compare(pod.Name, best.Name)) < 0 {
			best = pod
		}
	}
	return best, nil
}

// parseSelector reads a selector as the API server does: one that is invalid selects nothing.
func parseSelector(selector *metav1.LabelSelector) labels.Selector {
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	if err != nil {
		return labels.Nothing()
	}
	return parsed
}
