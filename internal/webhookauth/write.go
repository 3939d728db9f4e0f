package webhookauth

import (
	"context"
	"errors"
	"slices"
	"time"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sundown-dev/sundown/internal/webhookpath"
)

const (
	fieldManager = "sundown-webhook-path"
	writeTimeout = 10 * time.Second
)

// maintainPath carries out each decision until ctx ends.
func (a *Authenticator) maintainPath(ctx context.Context) error {
	var (
		elected = a.options.Elected
		backoff = firstBackoff
		// staleVersion is a resourceVersion that a write has replaced. The watch is about to deliver the new one.
		staleVersion, open string
	)
	for {
		a.mu.Lock()
		configuration, d := a.known.configuration, decide(time.Now(), a.known)
		a.mu.Unlock()
		if d.open != open && d.open != "" {
			a.log.Error(errors.New(d.open), unauthenticated)
		}
		open = d.open

		if configuration != nil && configuration.ResourceVersion != staleVersion {
			switch wrote, err := a.write(ctx, configuration, d.action); {
			case ctx.Err() != nil:
			case wrote || apierrors.IsConflict(err) || apierrors.IsNotFound(err):
				staleVersion, backoff = configuration.ResourceVersion, firstBackoff
			case err != nil:
				a.reportFailure(err)
				d.until, backoff = time.Now().Add(backoff), min(2*backoff, maxBackoff)
			}
		}

		var due <-chan time.Time
		if !d.until.IsZero() {
			due = time.After(time.Until(d.until))
		}
		select {
		case <-a.changed:
		case <-due:
		case <-elected:
			elected = nil
			a.update(func() { a.known.leading = true })
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// write sends at most one patch.
func (a *Authenticator) write(ctx context.Context, read *admissionregistrationv1.ValidatingWebhookConfiguration, do action) (wrote bool, err error) {
	if do == maintainPath {
		return a.dropOwnership(ctx, read)
	}
	path, next := webhookpath.Fixed, read.DeepCopy()
	if do == setSecretPath {
		path = webhookpath.NewSecret(time.Now())
		a.mu.Lock()
		a.acceptBriefly(path)
		a.mu.Unlock()
	}
	if err := webhookpath.Set(next, path); err != nil {
		return false, err
	}
	if err := a.patch(ctx, read, next); err != nil {
		return false, err
	}
	a.update(func() { a.known.issued = path })
	a.log.Info("set the webhook's path", "secret", do == setSecretPath)
	return true, nil
}

// dropOwnership gives up the ownership of the path. A server-side apply leaves a field that nobody owns alone, and can
// set it without a conflict, as a rollback has to.
func (a *Authenticator) dropOwnership(ctx context.Context, read *admissionregistrationv1.ValidatingWebhookConfiguration) (wrote bool, err error) {
	ours := func(entry metav1.ManagedFieldsEntry) bool { return entry.Manager == fieldManager }
	if !slices.ContainsFunc(read.ManagedFields, ours) {
		return false, nil
	}
	next := read.DeepCopy()
	next.ManagedFields = slices.DeleteFunc(next.ManagedFields, ours)
	if err := a.patch(ctx, read, next); err != nil {
		return false, err
	}
	return next.ResourceVersion != read.ResourceVersion, nil
}

// patch is rate-limited, in case another tool undoes each write.
func (a *Authenticator) patch(ctx context.Context, read, next *admissionregistrationv1.ValidatingWebhookConfiguration) error {
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	if err := a.writes.Wait(ctx); err != nil {
		return err
	}
	return a.options.Client.Patch(ctx, next, client.StrategicMergeFrom(read, client.MergeFromWithOptimisticLock{}), client.FieldOwner(fieldManager))
}

func (a *Authenticator) reportFailure(err error) {
	a.mu.Lock()
	// An answer, unlike a lost connection, may stay the same forever: another webhook can be down, or deny the write.
	_, answered := errors.AsType[*apierrors.StatusError](err)
	a.writeRefused = a.writeRefused || answered && !apierrors.IsTooManyRequests(err)
	a.mu.Unlock()
	message := "cannot change the path in ValidatingWebhookConfiguration " + webhookpath.ConfigurationName
	if !a.Enforcing() {
		message += ": " + unauthenticated
	}
	a.log.Error(errors.New(webhookpath.Redact(err.Error())), message)
}
