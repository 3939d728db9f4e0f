package surgerestore

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/internal/surge"
)

type reconciler struct {
	// cached reads from the informers and writes to the API server; live reads from the API server.
	cached client.Client
	live   client.Reader
	events events.EventRecorder
}

// Reconcile takes one step with one Deployment.
func (r *reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	d := &appsv1.Deployment{}
	if err := r.cached.Get(ctx, request.NamespacedName, d); err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	record, found := surge.Read(d)
	if !found || d.DeletionTimestamp != nil {
		return reconcile.Result{}, nil
	}
	step, err := r.decide(ctx, d, record)
	if err == nil && step.Writes() {
		err = r.apply(ctx, d, record, step)
	}
	switch {
	case apierrors.IsConflict(err):
		// The write that won the conflict normally triggers a reconcile. The timer covers the case where none does.
		return reconcile.Result{RequeueAfter: 10 * time.Second}, nil
	case err != nil || step.WakeAt.IsZero():
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	return reconcile.Result{RequeueAfter: max(time.Until(step.WakeAt), time.Millisecond)}, nil
}

func (r *reconciler) decide(ctx context.Context, d *appsv1.Deployment, record surge.Record) (surge.Step, error) {
	underway, err := removalUnderway(ctx, r.cached, record)
	step := surge.Next(time.Now(), d, record, underway)
	// Retries of a refused restore skip the live read, which would amount to polling.
	if err != nil || underway || !step.Writes() || record.RestoreRefused != "" {
		return step, err
	}
	// A new leader's cache can show the surge before it shows the removal that started it.
	underway, err = removalUnderway(ctx, r.live, record)
	return surge.Next(time.Now(), d, record, underway), err
}

func removalUnderway(ctx context.Context, reader client.Reader, record surge.Record) (bool, error) {
	var node corev1.Node
	if err := reader.Get(ctx, client.ObjectKey{Name: record.Node()}, &node); err != nil {
		return false, client.IgnoreNotFound(err)
	}
	return surge.Underway(record.Removal, &node), nil
}

func (r *reconciler) apply(ctx context.Context, d *appsv1.Deployment, record surge.Record, step surge.Step) error {
	if step.Failure != nil {
		record.Failure = *step.Failure
	}
	reported := record.RestoreRefused != ""
	if step.Restore {
		record.RestoreRefused = ""
	}
	err := r.write(ctx, d, record, step)
	switch {
	case !step.Restore || apierrors.IsConflict(err) || apierrors.IsNotFound(err):
		return err
	case err == nil:
		why := "the removal of node " + record.Node() + " has ended"
		if record.Failed() {
			why = record.Failure.Reason
		} else if record.Withdrawn {
			why = "the pod that it would replace is now protected"
		}
		log.FromContext(ctx).Info("surge undone", "reason", why)
		r.events.Eventf(d, nil, corev1.EventTypeNormal, "SurgeUndone", "restore", "Sundown restored the pod template, as %s", why)
		return nil
	case reported:
		return err
	}

	record.RestoreRefused = surge.Quote(err.Error())
	r.events.Eventf(d, nil, corev1.EventTypeWarning, "SurgeNotUndone", "restore",
		"Sundown could not restore the pod template after a surge (%s); apply this release's admission policy sundown-surge, or run kubectl rollout undo",
		record.RestoreRefused)
	// The drain reads the record, and so does not wait for a restore that may never come.
	return errors.Join(err, r.write(ctx, d, record, surge.Step{}))
}

// write changes the template and the record together, and only on the resourceVersion that was read.
func (r *reconciler) write(ctx context.Context, d *appsv1.Deployment, record surge.Record, step surge.Step) error {
	var p patch
	p.Metadata = metadata{ResourceVersion: d.ResourceVersion, Annotations: map[string]*string{v1alpha1.AnnotationSurgeState: nil}}
	if !step.Forget {
		p.Metadata.Annotations[v1alpha1.AnnotationSurgeState] = new(record.String())
	}
	if step.Restore {
		p.Spec.Template.Metadata.Annotations = map[string]*string{v1alpha1.AnnotationSurge: record.Previous}
	}
	raw, err := json.Marshal(p)
	if err != nil {
		return err
	}
	return r.cached.Patch(ctx, d.DeepCopy(), client.RawPatch(types.MergePatchType, raw), client.FieldOwner("sundown"))
}

// patch is a merge patch, in which a nil annotation is removed. One computed from the cached Deployment
// could remove the annotations that the cache has trimmed away as well.
type patch struct {
	Metadata metadata `json:"metadata"`
	Spec     struct {
		Template struct {
			Metadata metadata `json:"metadata"`
		} `json:"template"`
	} `json:"spec,omitzero"`
}

type metadata struct {
	ResourceVersion string             `json:"resourceVersion,omitempty"`
	Annotations     map[string]*string `json:"annotations"`
}
