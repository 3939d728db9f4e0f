package webhookauth

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"golang.org/x/sync/errgroup"
	"golang.org/x/time/rate"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/sundown-dev/sundown/await"
	"github.com/sundown-dev/sundown/internal/webhookpath"
)

const (
	firstBackoff, maxBackoff = time.Second, 5 * time.Minute
	// overlap is how long a secret path is accepted although the watch does not show it.
	overlap = 10 * time.Second
	// recheckEvery keeps a caller who guesses from making Sundown poll.
	recheckEvery = 30 * time.Second

	unauthenticated = "calls to the webhook are not authenticated, so whoever can reach its port can remove a node"
)

// Options configure an Authenticator.
type Options struct {
	// Client has no cache.
	Client    client.WithWatch
	Namespace string
	// Lifetime is the age at which the leader replaces a secret path.
	Lifetime time.Duration
	// Elected is closed once this replica leads.
	Elected <-chan struct{}
	// MissingPermissions names those that Client needs and lacks.
	MissingPermissions func(context.Context) ([]string, error)
}

// Authenticator keeps a secret path in the webhook configuration, and checks calls against it.
type Authenticator struct {
	options Options
	log     logr.Logger
	changed chan struct{}
	refused chan struct{}
	// reading is held during a live read.
	reading       chan struct{}
	reads, writes *rate.Limiter
	logRefusal    rate.Sometimes

	mu    sync.Mutex
	mode  mode
	known snapshot
	// alsoAccepted are secret paths that are just ahead of the watch or just behind it, each with its expiry.
	alsoAccepted map[string]time.Time
	// writeRefused is set once the API server has refused to change this version of the configuration.
	writeRefused bool
	wasReady     bool
}

type mode int

const (
	starting mode = iota
	watching
	// disabled lacks a permission, and accepts every call.
	disabled
)

// New returns an Authenticator that refuses every call until it runs.
func New(options Options) *Authenticator {
	return &Authenticator{
		options: options, log: log.Log.WithName("webhook-authentication"),
		changed: make(chan struct{}, 1), refused: make(chan struct{}, 1), reading: make(chan struct{}, 1),
		reads: rate.NewLimiter(rate.Every(time.Minute), 5), writes: rate.NewLimiter(rate.Every(time.Second), 10),
		logRefusal: rate.Sometimes{Interval: time.Minute},
		known:      snapshot{lifetime: options.Lifetime}, alsoAccepted: map[string]time.Time{},
	}
}

// Run returns when ctx ends. Start it before the manager, whose caches can take a minute to fill: in an upgrade,
// the older replicas get no deletes until a new one has set their path again.
func (a *Authenticator) Run(ctx context.Context) {
	for backoff := firstBackoff; ; backoff = min(2*backoff, maxBackoff) {
		missing, err := a.options.MissingPermissions(ctx)
		if len(missing) > 0 {
			a.update(func() { a.mode = disabled })
			a.log.Error(errors.New("missing permissions: "+strings.Join(missing, ", ")+"; apply config/rbac"), unauthenticated)
		} else if err == nil {
			err = a.watch(withoutLogging(ctx))
		}
		if err != nil && ctx.Err() == nil {
			a.log.Error(err, "cannot watch the webhook configuration")
		}
		select {
		case <-time.After(backoff):
		case <-ctx.Done():
			return
		}
	}
}

// watch follows the configuration and the replicas, and keeps the path from when it knows both.
func (a *Authenticator) watch(ctx context.Context) error {
	source := await.Merge(
		await.Objects[client.Object](a.options.Client, &admissionregistrationv1.ValidatingWebhookConfigurationList{},
			client.MatchingFields{metav1.ObjectNameField: webhookpath.ConfigurationName}),
		// Not from the manager's cache, which drops a pod's arguments.
		await.Objects[client.Object](a.options.Client, &corev1.PodList{},
			client.InNamespace(a.options.Namespace), client.MatchingLabels{"app.kubernetes.io/name": "sundown"}))
	a.update(func() { a.known.configuration, a.known.replicas = nil, nil })
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		return source(ctx, func(e await.Event[client.Object]) {
			a.update(func() { a.observe(e) })
			if e.Type == await.Synced {
				group.Go(func() error { return a.maintainPath(ctx) })
			}
		})
	})
	group.Go(func() error { return a.untilPermissionLost(ctx) })
	return group.Wait()
}

// untilPermissionLost checks the permissions after a refused call. After an API server restart, a watch that
// has lost them takes a while to fail. Meanwhile the replica would refuse the API server's calls to a new path.
func (a *Authenticator) untilPermissionLost(ctx context.Context) error {
	for limit := rate.NewLimiter(rate.Every(recheckEvery), 1); limit.Wait(ctx) == nil; {
		select {
		case <-a.refused:
			if missing, _ := a.options.MissingPermissions(ctx); len(missing) > 0 {
				return errors.New("a permission was taken away")
			}
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}

func (a *Authenticator) observe(e await.Event[client.Object]) {
	switch object := e.Object.(type) {
	case nil:
		a.mode = watching
	case *corev1.Pod:
		a.known.replicas = slices.DeleteFunc(a.known.replicas, func(pod *corev1.Pod) bool { return pod.UID == object.UID })
		if e.Type == await.Changed {
			a.known.replicas = append(a.known.replicas, object)
		}
	case *admissionregistrationv1.ValidatingWebhookConfiguration:
		a.acceptBriefly(webhookpath.Of(a.known.configuration))
		a.writeRefused = false
		if a.known.configuration = object; e.Type == await.Gone {
			a.known.configuration = nil
		}
	}
	a.known.rolledOut = a.known.stillRolledOut(time.Now())
}

// update makes a change under the lock, and triggers a new decision about the path.
func (a *Authenticator) update(change func()) {
	a.mu.Lock()
	defer a.mu.Unlock()
	change()
	select {
	case a.changed <- struct{}{}:
	default:
	}
}

// acceptBriefly needs the lock. It ignores a path that anyone can guess.
func (a *Authenticator) acceptBriefly(path string) {
	now := time.Now()
	maps.DeleteFunc(a.alsoAccepted, func(_ string, end time.Time) bool { return now.After(end) })
	if webhookpath.IsSecret(path) {
		a.alsoAccepted[path] = now.Add(overlap)
	}
}

// replacingGuessablePath needs the lock. It says whether the API server calls a guessable path that this replica is replacing.
// If that write is refused, deletes are answered there after all: an upgrade must not stop them.
func (a *Authenticator) replacingGuessablePath() bool {
	return !webhookpath.IsSecret(webhookpath.Of(a.known.configuration)) && !a.writeRefused && decide(time.Now(), a.known).action != maintainPath
}

// Ready is a readiness check. Once it has passed it always does, since all replicas would fail it together.
func (a *Authenticator) Ready(*http.Request) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	if !a.wasReady && (a.mode == starting || a.replacingGuessablePath()) {
		return errors.New("the webhook's path is not set yet")
	}
	a.wasReady = true
	return nil
}

// Enforcing says whether this replica refuses every path that can be guessed.
func (a *Authenticator) Enforcing() bool {
	return !a.accepts(webhookpath.Fixed) && !a.accepts(webhookpath.Unset)
}

// withoutLogging keeps client-go from logging the bodies of requests, which hold the path, as it does at high verbosity.
func withoutLogging(ctx context.Context) context.Context { return logr.NewContext(ctx, logr.Discard()) }
