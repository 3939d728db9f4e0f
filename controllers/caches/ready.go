package caches

import (
	"context"
	"errors"
	"net/http"
	"runtime/debug"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
)

// Synced is a readiness check. The webhook serves before the cache has filled, and needs it.
func Synced(c cache.Cache) healthz.Checker {
	return func(r *http.Request) error {
		ctx, cancel := context.WithTimeout(r.Context(), 200*time.Millisecond)
		defer cancel()
		if !c.WaitForCacheSync(ctx) {
			return errors.New("the caches have not filled yet")
		}
		return nil
	}
}

// Shrinker gives back the memory that the first lists took before they were trimmed. An idle process
// collects too seldom to do so by itself.
type Shrinker struct{ Cache cache.Cache }

// NeedLeaderElection is false, since every replica has a cache.
func (Shrinker) NeedLeaderElection() bool { return false }

// Start implements manager.Runnable.
func (s Shrinker) Start(ctx context.Context) error {
	if s.Cache.WaitForCacheSync(ctx) {
		debug.FreeOSMemory()
	}
	return nil
}
