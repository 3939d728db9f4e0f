package aws

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

func TestATurnWithNoRestEndsAtItsRelease(t *testing.T) {
	var instances turns
	for range 100 {
		release, err := instances.take(t.Context(), "i-1")
		require.NoError(t, err)
		release()
		_, free := instances.try("i-1")
		require.True(t, free, "the end of the turn was left to a timer")
		instances.end("i-1")
	}
}

func TestATurnLastsThroughItsRest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var instances turns
		release, err := instances.take(t.Context(), "i-1")
		require.NoError(t, err)
		instances.rest("i-1", settleFor)
		release()

		released := time.Now()
		_, err = instances.take(t.Context(), "i-1")
		require.NoError(t, err)
		require.Equal(t, settleFor, time.Since(released))
	})
}
