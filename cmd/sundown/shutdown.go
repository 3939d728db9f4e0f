package main

import (
	"context"
	"errors"
	"net/http"
	"time"
)

// shutdown keeps the webhook serving for a while after SIGTERM. A Service goes on sending requests to
// a pod for some seconds, and the webhook fails closed.
type shutdown struct{ signalled context.Context }

// after returns a context that ends that long after the signal.
func (f shutdown) after(delay time.Duration) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(f.signalled))
	context.AfterFunc(f.signalled, func() { time.AfterFunc(delay, cancel) })
	return ctx, cancel
}

// ready is a readiness check.
func (f shutdown) ready(*http.Request) error {
	if f.signalled.Err() != nil {
		return errors.New("shutting down")
	}
	return nil
}

// closeConnections has the API server drop its open connections, so that none is closed under a request at the end.
func (f shutdown) closeConnections(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if f.signalled.Err() != nil {
			w.Header().Set("Connection", "close")
		}
		next.ServeHTTP(w, r)
	})
}
