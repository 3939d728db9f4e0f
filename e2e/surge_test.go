package e2e_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/e2e"
)

func surging(spec *v1alpha1.TerminationPolicySpec) { spec.Drain.Surge = true }

func TestSurgeLeavesNoMomentWithoutAReadyPod(t *testing.T) {
	for name, budgeted := range map[string]bool{"alone": false, "behind a budget": true} {
		t.Run(name, func(t *testing.T) {
			c := e2e.New(t, surging)
			node := c.Node()
			web := c.Deployment(1, e2e.StartsAfter(time.Second))
			if budgeted {
				c.Budget(web, e2e.MinAvailable(1))
			}
			old, spare := c.Pods(web)[0], c.Node()

			c.Delete(node)
			c.AwaitBlocked(node, v1alpha1.CauseSurge, web.Name)
			c.AwaitGone(node)

			pods := c.Pods(web)
			require.Len(t, pods, 1)
			require.Equal(t, spare, pods[0].Spec.NodeName)
			require.True(t, e2e.IsReady(pods[0]))
			c.RequireOrder(e2e.AwaitState(c, pods[0], "is ready", e2e.IsReady), c.AwaitTerminating(old).Object)
			for _, e := range e2e.History(c, web) {
				require.EqualValues(t, 1, *e.Object.Spec.Replicas)
			}
			require.Equal(t, "2", e2e.Get(c, web).Annotations["deployment.kubernetes.io/revision"], "rolled once")
		})
	}
}

func TestAStalledSurgeFallsBackToEviction(t *testing.T) {
	c := e2e.New(t, surging)
	node := c.Node()
	web := c.Deployment(1)
	e2e.Edit(c, web, func(d *appsv1.Deployment) { d.Spec.ProgressDeadlineSeconds = new(int32(2)) })
	old := c.Pods(web)[0]

	// There is no other node, so the replacement stays Pending.
	c.Delete(node)
	c.AwaitBlocked(node, v1alpha1.CauseSurge, web.Name)

	stalled := e2e.AwaitState(c, web, "has stalled", func(d *appsv1.Deployment) bool {
		return slices.ContainsFunc(d.Status.Conditions, func(c appsv1.DeploymentCondition) bool { return c.Reason == "ProgressDeadlineExceeded" })
	})
	c.RequireOrder(stalled, c.AwaitTerminating(old).Object)
	c.AwaitEvent(node, "Caution", old.Name, "stalled")
	c.AwaitGone(node)
}

func TestAPodWithASingleAttachVolumeIsEvictedRatherThanSurged(t *testing.T) {
	c := e2e.New(t, surging)
	node := c.Node()
	web := c.Deployment(1, e2e.Uses(c.Claim(corev1.ReadWriteOnce)))

	require.Contains(t, c.Delete(node).Stderr, "a volume can be attached to only one node")
	c.AwaitGone(node)

	require.Equal(t, web.Spec, e2e.Get(c, web).Spec)
}

func TestSundownMayChangeOnlyItsAnnotationOnADeployment(t *testing.T) {
	c := e2e.New(t)
	c.Node()
	web := c.Deployment(1)
	sundown := c.ClientAs("system:serviceaccount:sundown-system:sundown")
	patch := func(as client.Client, spec string) error {
		return as.Patch(t.Context(), web.DeepCopy(), client.RawPatch(types.StrategicMergePatchType, []byte(`{"spec":`+spec+`}`)), client.DryRunAll)
	}

	for _, spec := range []string{
		`{"template":{"spec":{"containers":[{"name":"main","image":"example.test/other"}]}}}`,
		`{"template":{"metadata":{"annotations":{"other":"x"}}}}`,
		`{"template":{"metadata":{"labels":{"other":"x"}}}}`,
		`{"replicas":0}`,
	} {
		require.ErrorContains(t, patch(sundown, spec), "Sundown may change nothing", spec)
		require.NoError(t, patch(c.Client, spec), "others are not restricted")
	}
	require.NoError(t, patch(sundown, `{"template":{"metadata":{"annotations":{"sundown.dev/surge":"x"}}}}`))
}
