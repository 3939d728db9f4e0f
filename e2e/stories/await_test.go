package stories_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/await"
	"github.com/sundown-dev/sundown/e2e"
)

func TestAWaitOutlivesAnExpiredWatchAndAReusedName(t *testing.T) {
	c := e2e.New(t)
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	// A policy, because the server's memory of a custom resource never reaches back to version 1.
	first := c.Policy(c.Name + "-reused")

	// The first watch asks for a version that the server has forgotten, and the list that follows waits for resume.
	var watches, lists int
	resume := make(chan struct{})
	forgetful := interceptor.NewClient(c.Client, interceptor.Funcs{
		Watch: func(ctx context.Context, server client.WithWatch, list client.ObjectList, opts ...client.ListOption) (watch.Interface, error) {
			if watches++; watches == 1 {
				opts = append(opts, &client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: "1"}})
			}
			return server.Watch(ctx, list, opts...)
		},
		List: func(ctx context.Context, server client.WithWatch, list client.ObjectList, opts ...client.ListOption) error {
			if lists++; lists > 1 {
				select {
				case <-resume:
				case <-ctx.Done():
				}
			}
			return server.List(ctx, list, opts...)
		},
	})
	type policy = *v1alpha1.TerminationPolicy
	w, err := await.Start(ctx, await.Objects[policy](forgetful, &v1alpha1.TerminationPolicyList{}, client.MatchingFields{"metadata.name": first.Name}))
	require.NoError(t, err)
	defer w.Stop()

	c.MustKubectl("delete", "terminationpolicy", first.Name)
	second := c.Policy(first.Name)
	close(resume)
	_, err = w.Until(ctx, await.Deleted[policy](first.UID))
	require.NoError(t, err)
	_, err = w.Until(ctx, func(s await.State[policy]) (bool, error) { return s.Objects[second.UID] != nil, nil })
	require.NoError(t, err)

	c.MustKubectl("delete", "terminationpolicy", second.Name)
	_, err = w.Until(ctx, await.Deleted[policy](second.UID))
	require.NoError(t, err)
	w.Stop()
	require.Greater(t, lists, 1, "the watch never expired")
}

func TestAWaitThatLooksLateStillSeesEveryPhase(t *testing.T) {
	c := e2e.New(t)
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	node := e2e.Get(c, e2e.NodeNamed(c.Node()))
	w, err := await.Start(ctx, await.Objects[*corev1.Node](c.Client, &corev1.NodeList{}, client.MatchingLabels{e2e.PoolLabel: c.Name}))
	require.NoError(t, err)
	defer w.Stop()

	c.Delete(node.Name)
	c.AwaitGone(node.Name)
	for _, phase := range []v1alpha1.Phase{v1alpha1.PhaseTerminable, v1alpha1.PhaseDraining, v1alpha1.PhaseDrained, v1alpha1.PhaseTerminated} {
		_, err = w.Until(ctx, await.InPhase(node.UID, phase))
		require.NoError(t, err)
	}
	_, err = w.Until(ctx, await.Deleted[*corev1.Node](node.UID))
	require.NoError(t, err)
}
