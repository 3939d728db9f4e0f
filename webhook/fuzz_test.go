package webhook

import (
	"context"
	"encoding/json"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/sundown-dev/sundown/api/v1alpha1"
)

// loneNode is a cluster of one Node. Any write but a patch panics.
type loneNode struct {
	client.Client
	node    *corev1.Node
	patched bool
}

func (c *loneNode) Get(_ context.Context, key client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	node, isNode := into.(*corev1.Node)
	if !isNode {
		return apierrors.NewNotFound(schema.GroupResource{}, key.Name)
	}
	c.node.DeepCopyInto(node)
	return nil
}

func (*loneNode) List(context.Context, client.ObjectList, ...client.ListOption) error { return nil }

func (c *loneNode) Patch(_ context.Context, object client.Object, _ client.Patch, _ ...client.PatchOption) error {
	c.node, c.patched = object.(*corev1.Node).DeepCopy(), true
	return nil
}

func FuzzAdmission(f *testing.F) {
	const managed = `{"metadata":{"name":"worker","uid":"1","labels":{"sundown.dev/policy":"default"`
	for _, seed := range []string{
		managed + `}}}`,
		managed + `,"sundown.dev/phase":"terminated"}}}`,
		managed + `,"sundown.dev/phase":"draining"},"annotations":{"sundown.dev/unmanaged":"true"}}}`,
		managed + `},"finalizers":["sundown.dev/termination"]}}`,
		managed + `},"finalizers":["karpenter.sh/termination"]}}`,
		managed + `},"annotations":{"sundown.dev/unmanaged":"false","sundown.dev/deadline":"soon","sundown.dev/state":"{"}}}`,
		managed + `,"sundown.dev/phase":"draining"},"annotations":{"sundown.dev/state":"{\"version\":1,\"phase\":\"draining\",\"removal\":{\"automatic\":true}}"}}}`,
		`{"metadata":{"name":"worker","uid":"1"}}`, `{}`, `null`, `[`, ``,
	} {
		f.Add([]byte(seed), "admin", false)
		f.Add([]byte(seed), "\xff\n", true)
	}
	f.Fuzz(func(t *testing.T, object []byte, user string, dryRun bool) {
		node := &corev1.Node{}
		unreadable := json.Unmarshal(object, node)
		cluster := &loneNode{node: node}
		request := admission.Request{AdmissionRequest: admissionv1.AdmissionRequest{
			Name: node.Name, Operation: admissionv1.Delete, Resource: metav1.GroupVersionResource{Version: "v1", Resource: "nodes"}, DryRun: &dryRun,
		}}
		request.OldObject.Raw, request.UserInfo.Username = object, user

		response := New(cluster, cluster, v1alpha1.DefaultNamespace).Handle(t.Context(), request)

		require.False(t, cluster.patched && (dryRun || response.Allowed), "the Node was written")
		if response.Allowed {
			require.NoError(t, unreadable)
			phase := v1alpha1.PhaseOf(node)
			optedOut := v1alpha1.WhyUnmanaged(node) != "" && !phase.Leaving()
			require.True(t, !metav1.HasLabel(node.ObjectMeta, v1alpha1.LabelPolicy) || optedOut ||
				phase == v1alpha1.PhaseTerminated || slices.Contains(node.Finalizers, v1alpha1.Finalizer), "a managed node was deleted undrained")
			return
		}
		require.NotEmpty(t, response.Result.Message)
		if response.Result.Reason == v1alpha1.ReasonTerminationStarted && !dryRun {
			require.True(t, v1alpha1.PhaseOf(cluster.node).Leaving(), "the answer claims a removal that was not stored")
		}
		if _, err := v1alpha1.ReadState(node); err != nil {
			require.Equal(t, node.Annotations, cluster.node.Annotations, "an unreadable record was overwritten")
		}
	})
}
