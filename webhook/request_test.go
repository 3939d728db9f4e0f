package webhook

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sundown-dev/sundown/api/v1alpha1"
)

// laggingCache reads its own copy, and writes to the stored Node if the versions agree.
type laggingCache struct {
	loneNode
	stored *loneNode
}

func (c *laggingCache) Patch(ctx context.Context, object client.Object, patch client.Patch, _ ...client.PatchOption) error {
	if object.GetResourceVersion() != c.stored.node.ResourceVersion {
		return apierrors.NewConflict(corev1.Resource("nodes"), object.GetName(), errors.New("stale"))
	}
	return c.stored.Patch(ctx, object, patch)
}

func worker(uid types.UID, version string, phase v1alpha1.Phase) *corev1.Node {
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "worker", UID: uid, ResourceVersion: version}}
	if phase != v1alpha1.PhaseInService {
		node.Labels = map[string]string{v1alpha1.LabelPhase: string(phase)}
	}
	return node
}

func TestAStaleCacheLosesNoRequest(t *testing.T) {
	for name, cached := range map[string]*corev1.Node{
		"it has missed a write":       worker("new", "1", v1alpha1.PhaseInService),
		"it has missed a cancel":      worker("new", "1", v1alpha1.PhaseDraining),
		"it has an earlier such node": worker("old", "1", v1alpha1.PhaseInService),
	} {
		t.Run(name, func(t *testing.T) {
			stored := &loneNode{node: worker("new", "2", v1alpha1.PhaseInService)}
			handler := New(&laggingCache{loneNode: loneNode{node: cached}, stored: stored}, stored, v1alpha1.DefaultNamespace)

			answer, err := handler.request(t.Context(), stored.node, "admin")

			require.NoError(t, err)
			require.Equal(t, v1alpha1.PhaseTerminable, v1alpha1.PhaseOf(stored.node))
			require.Equal(t, stored.node, answer)
		})
	}
}

// slowServer keeps each write waiting until it is let go.
type slowServer struct {
	loneNode
	writes atomic.Int64
	goOn   chan struct{}
}

func (s *slowServer) Patch(context.Context, client.Object, client.Patch, ...client.PatchOption) error {
	s.writes.Add(1)
	<-s.goOn
	return nil
}

func TestABurstOfDeletesTakesTurns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const burst = 3 * parallelRequests
		server := &slowServer{loneNode: loneNode{node: worker("1", "1", v1alpha1.PhaseInService)}, goOn: make(chan struct{})}
		handler := New(server, server, v1alpha1.DefaultNamespace)
		var deletes sync.WaitGroup
		for range burst {
			deletes.Go(func() {
				_, err := handler.request(t.Context(), server.node, "admin")
				assert.NoError(t, err)
			})
		}
		synctest.Wait()
		assert.EqualValues(t, parallelRequests, server.writes.Load())

		impatient, cancel := context.WithTimeout(t.Context(), timeout)
		defer cancel()
		_, err := handler.request(impatient, server.node, "admin")
		assert.ErrorContains(t, err, "too many deletes at once")

		close(server.goOn)
		deletes.Wait()
		assert.EqualValues(t, burst, server.writes.Load())
	})
}
