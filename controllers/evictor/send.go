package evictor

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/json"
	appsapply "k8s.io/client-go/applyconfigurations/apps/v1"
	coreapply "k8s.io/client-go/applyconfigurations/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/drain"
)

const (
	// requestTimeout outlasts the longest that a webhook may take, so that its name is in the answer.
	requestTimeout = 35 * time.Second
	// transientFailures is how often an answer may look temporary before it counts as a refusal.
	// A webhook can refuse with any code, 404 and 409 included.
	transientFailures = 3
)

// send makes the move. The generation is the Deployment's, after a roll.
func (e *Evictor) send(wanted context.Context, move drain.Move) (generation int64, err error) {
	if err := wanted.Err(); err != nil {
		return 0, err
	}
	// An eviction that is broken off can charge its budget and spare its pod, and Kubernetes takes two
	// minutes to notice. So one that is no longer wanted still gets a moment to finish.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(wanted), requestTimeout)
	defer cancel()
	defer context.AfterFunc(wanted, func() { time.AfterFunc(slotTimeout, cancel) })()
	switch move.Action {
	case drain.ActionEvict:
		err = e.evict(ctx, move)
	case drain.ActionDelete:
		err = e.delete(ctx, move)
	case drain.ActionRoll:
		if err = e.freeRoom(ctx, move); err == nil {
			generation, err = e.roll(ctx, move)
		}
	}
	log.FromContext(ctx).V(1).Info("move answered", "action", move.Action, "pod", move.Pod, "refusal", err)
	return generation, err
}

// evict names the pod by UID, to spare a successor of the same name.
func (e *Evictor) evict(ctx context.Context, move drain.Move) error {
	if move.Budget != nil && move.Budget.Strict && e.spentSince(ctx, move.Pod.Namespace, move.Budget.Name) {
		return errBudgetSpent
	}
	eviction := &policyv1.Eviction{
		ObjectMeta:    metav1.ObjectMeta{Namespace: move.Pod.Namespace, Name: move.Pod.Name},
		DeleteOptions: &metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &move.UID}},
	}
	if move.GraceSeconds > 0 {
		// The wait in the queue has used up some of the time.
		left := int64(math.Ceil(time.Until(move.Deadline).Seconds()))
		eviction.DeleteOptions.GracePeriodSeconds = new(max(min(move.GraceSeconds, left), 1))
	}
	// An eviction that is going to be refused must not cost the pod its room.
	if move.Placeholder.Name != "" {
		trial := eviction.DeepCopy()
		trial.DeleteOptions.DryRun = []string{metav1.DryRunAll}
		if err := e.post(ctx, trial); err != nil {
			return err
		}
	}
	if err := e.freeRoom(ctx, move); err != nil {
		return err
	}
	return e.post(ctx, eviction)
}

func (e *Evictor) freeRoom(ctx context.Context, move drain.Move) error {
	if move.Placeholder.Name == "" {
		return nil
	}
	if e.BeforeFreeingRoom != nil {
		if err := e.BeforeFreeingRoom(ctx, move); err != nil {
			return err
		}
	}
	if err := e.Client.CoreV1().Pods(move.Placeholder.Namespace).Delete(ctx, move.Placeholder.Name, metav1.DeleteOptions{}); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("delete its placeholder: %w", err)
	}
	return nil
}

func (e *Evictor) post(ctx context.Context, eviction *policyv1.Eviction) error {
	// Left to itself, client-go obeys a stale budget's Retry-After ten times over.
	return e.Client.PolicyV1().RESTClient().Post().MaxRetries(0).
		AbsPath("/api/v1").Namespace(eviction.Namespace).Resource("pods").Name(eviction.Name).SubResource("eviction").
		Body(eviction).Do(ctx).Error()
}

func (e *Evictor) delete(ctx context.Context, move drain.Move) error {
	if move.GraceSeconds < 1 {
		return fmt.Errorf("a grace of %d seconds would be a forced deletion", move.GraceSeconds)
	}
	return e.Client.CoreV1().Pods(move.Pod.Namespace).Delete(ctx, move.Pod.Name, metav1.DeleteOptions{
		GracePeriodSeconds: &move.GraceSeconds, Preconditions: &metav1.Preconditions{UID: &move.UID},
	})
}

func (e *Evictor) roll(ctx context.Context, move drain.Move) (generation int64, err error) {
	template := coreapply.PodTemplateSpec().WithAnnotations(map[string]string{v1alpha1.AnnotationSurge: move.Roll.Value})
	patch, err := json.Marshal(appsapply.Deployment(move.Roll.Deployment, move.Pod.Namespace).
		WithAnnotations(map[string]string{v1alpha1.AnnotationSurgeState: move.Roll.Record}).
		WithResourceVersion(move.Roll.ResourceVersion).WithSpec(appsapply.DeploymentSpec().WithTemplate(template)))
	if err != nil {
		return 0, err
	}
	rolled, err := e.Client.AppsV1().Deployments(move.Pod.Namespace).
		Patch(ctx, move.Roll.Deployment, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: "sundown"})
	if err != nil {
		return 0, err
	}
	return rolled.Generation, nil
}

// readReply classifies an answer, after so many earlier failures of the same move.
func readReply(move drain.Move, err error, failures int) drain.Attempt {
	_, throttled := apierrors.SuggestsClientDelay(err)
	switch {
	case err == nil:
		return drain.Attempt{Outcome: drain.Accepted}
	case errors.Is(err, errBudgetSpent), apierrors.HasStatusCause(err, policyv1.DisruptionBudgetCause), move.Contested && apierrors.IsInternalError(err):
		return drain.Attempt{Outcome: drain.RefusedByBudget, Message: err.Error()}
	case apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause):
		// The namespace controller is about to delete the pod.
		return drain.Attempt{Outcome: drain.Unknown, Message: err.Error(), NamespaceTerminating: true}
	case failures < transientFailures && (apierrors.IsNotFound(err) || apierrors.IsConflict(err) || throttled):
		// If the pod has gone, the watch says so before the backoff asks again.
		return drain.Attempt{Outcome: drain.Unknown, Message: err.Error()}
	}
	return drain.Attempt{Outcome: drain.Refused, Message: err.Error()}
}

// backoff is how long to wait after one more failure, or as long as the API server asks if that is longer.
func backoff(err error, failures int) time.Duration {
	asked, _ := apierrors.SuggestsClientDelay(err)
	return min(max(firstBackoff<<min(failures, 10), time.Duration(asked)*time.Second), maxBackoff)
}
