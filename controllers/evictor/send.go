package evictor

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/sundown-dev/sundown/drain"
)

// requestTimeout outlasts the longest that a webhook may take, so that its name is in the answer.
const requestTimeout = 35 * time.Second

func (e *Evictor) send(ctx context.Context, move drain.Move) drain.Attempt {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	attempt := readReply(e.evict(ctx, move))
	log.FromContext(ctx).V(1).Info("eviction answered", "pod", move.Pod, "outcome", attempt.Outcome, "message", attempt.Message)
	return attempt
}

// evict names the pod by UID, to spare a successor of the same name, and leaves its grace alone.
func (e *Evictor) evict(ctx context.Context, move drain.Move) error {
	eviction := &policyv1.Eviction{
		ObjectMeta:    metav1.ObjectMeta{Namespace: move.Pod.Namespace, Name: move.Pod.Name},
		DeleteOptions: &metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &move.UID}},
	}
	// Left to itself, client-go obeys a stale budget's Retry-After ten times over.
	return e.Client.PolicyV1().RESTClient().Post().MaxRetries(0).
		AbsPath("/api/v1").Namespace(move.Pod.Namespace).Resource("pods").Name(move.Pod.Name).SubResource("eviction").
		Body(eviction).Do(ctx).Error()
}

func readReply(err error) drain.Attempt {
	switch {
	case err == nil:
		return drain.Attempt{Outcome: drain.Accepted}
	case apierrors.HasStatusCause(err, policyv1.DisruptionBudgetCause):
		return drain.Attempt{Outcome: drain.RefusedByBudget, Message: err.Error()}
	case apierrors.IsNotFound(err), apierrors.IsConflict(err), apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause):
		// The pod has gone or is about to. If the watch does not bear that out, the backoff asks again.
		return drain.Attempt{Outcome: drain.Unknown}
	}
	return drain.Attempt{Outcome: drain.Refused, Message: err.Error()}
}
