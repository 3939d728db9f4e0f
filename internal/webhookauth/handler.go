package webhookauth

import (
	"context"
	"crypto/subtle"
	"net/http"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/sundown-dev/sundown/internal/webhookpath"
)

// readTimeout leaves most of the API server's ten seconds to the webhook.
const readTimeout = time.Second

type calledPath struct{}

// Route sends calls to the unset path and to secret paths to mux's handler for the fixed path. A secret path is
// never registered with mux, because controller-runtime would then publish it as a metric label.
//
// A replica that does not authenticate needs this as well, as it can run beside one that does.
func Route(mux *http.ServeMux) {
	forward := func(w http.ResponseWriter, r *http.Request) {
		fixed := r.Clone(context.WithValue(r.Context(), calledPath{}, r.URL.Path))
		fixed.URL.Path, fixed.URL.RawPath = webhookpath.Fixed, ""
		mux.ServeHTTP(w, fixed)
	}
	mux.HandleFunc(webhookpath.Unset+"{$}", forward)
	mux.HandleFunc(webhookpath.Fixed+"/", forward)
}

// Protect passes on only the calls to the path that the API server was given.
func (a *Authenticator) Protect(next http.Handler) http.Handler {
	refuse := &admission.Webhook{Handler: admission.HandlerFunc(refusal)}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		path, routed := r.Context().Value(calledPath{}).(string)
		if !routed {
			path = r.URL.Path
		}
		if a.accepts(path) || webhookpath.IsSecret(path) && a.acceptsAfterRead(r.Context(), path) {
			next.ServeHTTP(w, r)
			return
		}
		select {
		case a.refused <- struct{}{}:
		default:
		}
		a.logRefusal.Do(func() {
			a.log.Info("refused a call to a path that is not in the webhook configuration; this is logged once a minute at most", "from", r.RemoteAddr)
		})
		refuse.ServeHTTP(w, r)
	})
}

func refusal(context.Context, admission.Request) admission.Response {
	return admission.Response{AdmissionResponse: admissionv1.AdmissionResponse{Result: &metav1.Status{
		Code: http.StatusTooManyRequests, Reason: metav1.StatusReasonTooManyRequests, Details: &metav1.StatusDetails{RetryAfterSeconds: 1},
		Message: "nothing was deleted: Sundown answers only calls to the path in ValidatingWebhookConfiguration " +
			webhookpath.ConfigurationName + ", which may just have changed; try again, and if this persists, check Sundown's log",
	}}}
}

func (a *Authenticator) accepts(path string) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.mode != watching {
		return a.mode == disabled
	}
	for other, end := range a.alsoAccepted {
		if same(path, other) && time.Now().Before(end) {
			return true
		}
	}
	return same(path, webhookpath.Of(a.known.configuration)) && !a.replacingGuessablePath()
}

// acceptsAfterRead covers a watch that trails the API server. Calls that wait for one read share its result.
// Reads are rate-limited, so a caller who guesses cannot make Sundown poll.
func (a *Authenticator) acceptsAfterRead(ctx context.Context, path string) bool {
	ctx, cancel := context.WithTimeout(withoutLogging(ctx), readTimeout)
	defer cancel()
	select {
	case a.reading <- struct{}{}:
		defer func() { <-a.reading }()
	case <-ctx.Done():
		return a.accepts(path)
	}
	var live admissionregistrationv1.ValidatingWebhookConfiguration
	if !a.accepts(path) && a.reads.Allow() && a.options.Client.Get(ctx, client.ObjectKey{Name: webhookpath.ConfigurationName}, &live) == nil {
		a.mu.Lock()
		a.acceptBriefly(webhookpath.Of(&live))
		a.mu.Unlock()
	}
	return a.accepts(path)
}

func same(a, b string) bool { return subtle.ConstantTimeCompare([]byte(a), []byte(b)) == 1 }
