package webhook

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"time"

	"golang.org/x/sync/semaphore"
	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/controllers/metrics"
)

// Path is where the webhook is served.
const Path = "/validate-node-delete"

// timeout is below the webhook configuration's, so that the caller gets our message and not the API server's.
const timeout = 8 * time.Second

// Handler answers deletes of nodes.
type Handler struct {
	cached    client.Client
	live      client.Reader
	namespace string
	turns     *semaphore.Weighted
	modelling *semaphore.Weighted
	// justWritten holds, by the Node's UID, the resourceVersion of each request that has just been recorded.
	justWritten *cache.LRUExpireCache
}

// New returns a Handler for a Sundown that is installed in the namespace. cached reads from the
// informers and writes to the API server; live reads from the API server.
func New(cached client.Client, live client.Reader, namespace string) *Handler {
	return &Handler{
		cached: cached, live: live, namespace: namespace, turns: semaphore.NewWeighted(parallelRequests), modelling: semaphore.NewWeighted(1),
		justWritten: cache.NewLRUExpireCache(writesRemembered),
	}
}

// Handle implements admission.Handler.
func (h *Handler) Handle(ctx context.Context, request admission.Request) admission.Response {
	response := h.answer(ctx, request)
	metrics.CountAdmission(resultOf(request, response))
	return response
}

func resultOf(request admission.Request, response admission.Response) metrics.Result {
	switch {
	case !response.Allowed && response.Result.Reason != v1alpha1.ReasonTerminationStarted:
		return metrics.Error
	case request.DryRun != nil && *request.DryRun:
		return metrics.DryRun
	case !response.Allowed:
		return metrics.Converted
	case len(response.Warnings) > 0: // only a held delete is allowed with warnings
		return metrics.Held
	}
	return metrics.Allowed
}

func (h *Handler) answer(ctx context.Context, request admission.Request) admission.Response {
	node, err := nodeOf(request)
	if err != nil {
		return admission.Errored(http.StatusBadRequest, err)
	}
	if !needsDrain(node) {
		return admission.Allowed("")
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()

	// Without its policy the node is about to be released, and the defaults describe it well enough.
	var policy v1alpha1.TerminationPolicy
	if err := h.cached.Get(ctx, client.ObjectKey{Name: node.Labels[v1alpha1.LabelPolicy]}, &policy); client.IgnoreNotFound(err) != nil {
		return admission.Errored(http.StatusServiceUnavailable, fmt.Errorf("node %s was not deleted: read its policy: %w", node.Name, err))
	}
	dryRun := request.DryRun != nil && *request.DryRun
	// Not for a dry run: if that were allowed, the released plugin would conclude that the webhook is missing.
	if !dryRun && h.drainedAlready(ctx, node, &policy) {
		log.FromContext(ctx).Info("delete allowed", "node", node.Name, "by", request.UserInfo.Username, "reason", "drained already")
		return admission.Allowed("")
	}
	// DeleteCollection sends no name.
	outcome := outcome{node: node.Name, collection: request.Name == "", settings: policy.Spec.Settings}
	outcome.warnings = h.warnings(ctx, node, &policy, dryRun)
	switch {
	case v1alpha1.Held(node) && (node.DeletionTimestamp != nil || !asksToConvert(request)):
		// Without its policy the node is about to lose the finalizer, and the note with it.
		if !dryRun && (policy.Name != "" || node.DeletionTimestamp != nil) {
			if err := h.noteWhoDeletes(ctx, node, request.UserInfo.Username); err != nil {
				return notRecorded(ctx, node, err)
			}
		}
		return outcome.held(dryRun)
	case dryRun:
		return outcome.dryRun()
	}

	requested, err := h.request(ctx, node, request.UserInfo.Username)
	if err != nil {
		return notRecorded(ctx, node, err)
	}
	outcome.phase, outcome.final = v1alpha1.PhaseOf(requested), v1alpha1.Committed(requested) || requested.DeletionTimestamp != nil
	return outcome.converted()
}

// notRecorded answers a delete whose request could not be stored.
func notRecorded(ctx context.Context, node *corev1.Node, err error) admission.Response {
	switch {
	case apierrors.IsNotFound(err):
		return admission.Errored(http.StatusNotFound, err)
	case errors.Is(err, errAnnotationsFull):
		return admission.Errored(http.StatusUnprocessableEntity, fmt.Errorf("node %s was not deleted: %w", node.Name, err))
	}
	log.FromContext(ctx).Error(err, "cannot record the request", "node", node.Name)
	return admission.Errored(http.StatusInternalServerError, fmt.Errorf("node %s was not deleted, and its removal may not have started: %w", node.Name, err))
}

// needsDrain is false for a node that is done, or that is not managed: its label may not show that yet.
func needsDrain(node *corev1.Node) bool {
	phase := v1alpha1.PhaseOf(node)
	records, err := v1alpha1.ReadRecords(node) // an unreadable record names no machine
	if errors.Is(err, v1alpha1.ErrForeignRecord) {
		phase = v1alpha1.PhaseInService
	}
	done := phase == v1alpha1.PhaseTerminated && !records.State.Removal.TakenOver(node)
	return metav1.HasLabel(node.ObjectMeta, v1alpha1.LabelPolicy) && !done && (phase.Leaving() || v1alpha1.WhyUnmanaged(node) == "")
}

// asksToConvert reports whether the caller would rather have a denial than a deletionTimestamp.
func asksToConvert(request admission.Request) bool {
	var options metav1.DeleteOptions
	return json.Unmarshal(request.Options.Raw, &options) == nil && ptr.Deref(options.GracePeriodSeconds, 0) == v1alpha1.GraceConvert
}

// nodeOf returns the node that is being deleted.
func nodeOf(request admission.Request) (*corev1.Node, error) {
	if request.Operation != admissionv1.Delete || request.Resource.Group != "" || request.Resource.Resource != "nodes" {
		return nil, fmt.Errorf("this webhook answers only DELETE on nodes, not %q on %q", request.Operation, request.Resource.Resource)
	}
	var node corev1.Node
	if err := json.Unmarshal(request.OldObject.Raw, &node); err != nil {
		return nil, fmt.Errorf("the request's oldObject is not a Node: %w", err)
	}
	if node.Name == "" || node.UID == "" {
		return nil, errors.New("the request's oldObject has no name or no UID")
	}
	return &node, nil
}
