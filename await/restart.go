package await

import (
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

const (
	// startupGrace is how long an API server that was just down may answer 401 or 403. It serves requests
	// before it has loaded the RBAC rules and the service accounts.
	startupGrace = 30 * time.Second
	// slowRequest is how long a request must take to count as an outage. A short outage may cause no error:
	// client-go retries a broken connection after a second, and a starting server accepts connections early.
	slowRequest = time.Second
)

// denied reports whether the error is a 401 or a 403.
func denied(err error) bool { return apierrors.IsUnauthorized(err) || apierrors.IsForbidden(err) }

// restartGuard tells a lasting denial from that of an API server that is still starting.
// The zero value stands for a server that is known to be up.
type restartGuard struct {
	// wasDown is set from an outage until a request shows that the server is back.
	wasDown bool
	// denials counts the 401s and 403s in a row. The first came at firstDenial.
	denials     int
	firstDenial time.Time
}

// record takes the result of a request that was sent at the given time.
func (g *restartGuard) record(sent time.Time, err error) {
	slow := time.Since(sent) >= slowRequest
	if !denied(err) {
		*g = restartGuard{wasDown: slow || (err != nil && !expired(err))}
		return
	}
	g.wasDown = g.wasDown || slow
	if g.denials++; g.denials == 1 {
		g.firstDenial = time.Now()
	}
}

// worthRetrying reports whether the latest denial may pass by itself.
func (g *restartGuard) worthRetrying(denial error) bool {
	// client-go renews expired credentials when it gets a 401, but leaves the retry to its caller.
	renewed := apierrors.IsUnauthorized(denial) && g.denials == 1
	return renewed || (g.wasDown && time.Since(g.firstDenial) < startupGrace)
}
