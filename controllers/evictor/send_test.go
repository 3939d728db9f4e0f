package evictor

import (
	"errors"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sundown-dev/sundown/drain"
)

func TestEachReplyIsReadAtFirstAndWhenItPersists(t *testing.T) {
	pods, why := corev1.Resource("pods"), errors.New("no")
	because := func(err *apierrors.StatusError, cause metav1.CauseType) error {
		err.ErrStatus.Details.Causes = []metav1.StatusCause{{Type: cause}}
		return err
	}
	for name, c := range map[string]struct {
		err          error
		contested    bool
		first, later drain.Outcome
	}{
		"accepted":        {nil, false, drain.Accepted, drain.Accepted},
		"budget":          {because(apierrors.NewTooManyRequests("no", 0), policyv1.DisruptionBudgetCause), false, drain.RefusedByBudget, drain.RefusedByBudget},
		"stale budget":    {because(apierrors.NewTooManyRequests("no", 10), policyv1.DisruptionBudgetCause), false, drain.RefusedByBudget, drain.RefusedByBudget},
		"two budgets":     {apierrors.NewInternalError(why), true, drain.RefusedByBudget, drain.RefusedByBudget},
		"fault":           {apierrors.NewInternalError(why), false, drain.Refused, drain.Refused},
		"throttled":       {apierrors.NewTooManyRequests("no", 1), false, drain.Unknown, drain.Refused},
		"a webhook's 429": {apierrors.NewTooManyRequests("no", 0), false, drain.Refused, drain.Refused},
		"a webhook's 403": {apierrors.NewForbidden(pods, "p", why), false, drain.Refused, drain.Refused},
		"namespace going": {because(apierrors.NewForbidden(pods, "p", why), corev1.NamespaceTerminatingCause), false, drain.Unknown, drain.Unknown},
		"gone":            {apierrors.NewNotFound(pods, "p"), false, drain.Unknown, drain.Refused},
		"another UID":     {apierrors.NewConflict(pods, "p", why), false, drain.Unknown, drain.Refused},
	} {
		for failures, want := range map[int]drain.Outcome{0: c.first, transientFailures: c.later} {
			if got := readReply(drain.Move{Contested: c.contested}, c.err, failures); got.Outcome != want {
				t.Errorf("%s, after %d failures: got %+v, want outcome %d", name, failures, got, want)
			}
		}
	}
}

func TestBackoffDoublesObeysTheServerAndIsCapped(t *testing.T) {
	for _, c := range []struct {
		asked, failures int
		want            time.Duration
	}{{0, 0, time.Second}, {0, 3, 8 * time.Second}, {0, 1000, time.Minute}, {10, 0, 10 * time.Second}, {3600, 0, time.Minute}} {
		if got := backoff(apierrors.NewTooManyRequests("no", c.asked), c.failures); got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func TestAForcedDeletionIsNeverSent(t *testing.T) {
	if _, err := New(Options{}).send(t.Context(), drain.Move{Target: drain.Target{Action: drain.ActionDelete}}); err == nil {
		t.Error("a delete with no grace was accepted")
	}
}
