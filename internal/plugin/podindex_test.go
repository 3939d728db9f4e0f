package plugin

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

func TestAnOptionalWatchIsSyncedOnceWheneverItIsForbidden(t *testing.T) {
	for _, syncsFirst := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			forbidden := func(_ context.Context, emit func(event)) error {
				if syncsFirst {
					emit(event{Type: await.Synced})
				}
				return apierrors.NewForbidden(corev1.Resource("pods"), "", errors.New("no role"))
			}
			var events []event
			denied := false
			err := ifPermitted(forbidden, func() { denied = true })(ctx, func(e event) { events = append(events, e) })
			require.ErrorIs(t, err, context.DeadlineExceeded, "the wait goes on")
			require.True(t, denied)
			require.Equal(t, []event{{Type: await.Synced}}, events)
		})
	}
}
