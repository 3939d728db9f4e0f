package seallist

import (
	"context"
	"errors"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/sundown-dev/sundown/api/v1alpha1"
)

// The admission policy refuses this dry run, with this text, once the API server has loaded both it and the list.
// After an install that takes a moment, and nothing else shows it.
const (
	trialPatch  = `{"metadata":{"annotations":{"sundown.dev/trial":"true"}}}`
	trialAnswer = "the seal list is enforced"
)

const firstRetry, lastRetry = 250 * time.Millisecond, 10 * time.Minute

// trial is what is known of whether the list is enforced.
type trial struct {
	// passedFor is the UID of the list for which it was.
	passedFor types.UID
	err       error
	retryAt   time.Time
	backoff   time.Duration
}

// confirmEnforced creates the list if there is none.
func (l *List) confirmEnforced(ctx context.Context) (retryAt time.Time, err error) {
	l.trying.Lock()
	defer l.trying.Unlock()
	l.mu.Lock()
	list := &v1alpha1.SealList{ObjectMeta: metav1.ObjectMeta{Name: v1alpha1.SealListName}}
	uid := l.stored.UID
	l.mu.Unlock()
	switch {
	case uid != "" && uid == l.trial.passedFor:
		return time.Time{}, nil
	case time.Now().Before(l.trial.retryAt):
		return l.trial.retryAt, l.trial.err
	case uid == "":
		if err = l.client.Create(ctx, list); err == nil {
			uid = list.UID
			l.Observe(list.DeepCopy(), false)
		}
	}
	if err == nil {
		err = l.client.Patch(ctx, list, client.RawPatch(types.MergePatchType, []byte(trialPatch)), client.DryRunAll)
	}
	if err != nil && strings.Contains(err.Error(), trialAnswer) {
		l.trial = trial{passedFor: uid}
		return time.Time{}, nil
	}
	if err == nil {
		err = errors.New("the API server does not enforce the admission policy sundown-seal-list")
	}
	l.trial.fail(err)
	log.FromContext(ctx).Info("sealing by label for now, which slows the creation of pods", "problem", err.Error(), "retry", l.trial.backoff.String())
	return l.trial.retryAt, err
}

// distrust puts off the next attempt, after a write that failed.
func (l *List) distrust(err error) (retryAt time.Time) {
	l.trying.Lock()
	defer l.trying.Unlock()
	if l.trial.passedFor != "" {
		l.trial.fail(err)
	}
	return l.trial.retryAt
}

func (t *trial) fail(err error) {
	t.backoff = min(max(2*t.backoff, firstRetry), lastRetry)
	t.passedFor, t.err, t.retryAt = "", err, time.Now().Add(t.backoff)
}
