package aws

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

func TestALockWithNoCooldownIsFreeOnRelease(t *testing.T) {
	var instances instanceLocks
	for range 100 {
		release, err := instances.acquire(t.Context(), "i-1")
		require.NoError(t, err)
		release()
		_, free := instances.try("i-1")
		require.True(t, free, "unlocking was left to a timer")
		instances.unlock("i-1")
	}
}

func TestALockIsHeldThroughItsCooldown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var instances instanceLocks
		release, err := instances.acquire(t.Context(), "i-1")
		require.NoError(t, err)
		instances.setCooldown("i-1", terminateCooldown)
		release()

		released := time.Now()
		_, err = instances.acquire(t.Context(), "i-1")
		require.NoError(t, err)
		require.Equal(t, terminateCooldown, time.Since(released))
	})
}
