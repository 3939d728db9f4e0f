package selfsigned

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/sundown-dev/sundown/await"
)

func TestLosingAccessToTheSecretDoesNotStopTheReplica(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		forbidden := apierrors.NewForbidden(corev1.Resource("secrets"), SecretName, errors.New("no role"))
		watches := 0
		c := &Certificate{source: func(_ context.Context, emit func(await.Event[*corev1.Secret])) error {
			if watches++; watches == 2 {
				emit(await.Event[*corev1.Secret]{Type: await.Synced})
			}
			return forbidden
		}}
		require.ErrorIs(t, c.Start(ctx), forbidden, "with no access at the start")
		require.NoError(t, c.Start(ctx), "with access that is lost later")
		require.Greater(t, watches, 3)
	})
}
