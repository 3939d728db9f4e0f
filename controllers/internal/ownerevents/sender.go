package ownerevents

import (
	"context"
	"time"

	"golang.org/x/time/rate"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

const (
	// perSecond keeps the Events of a fleet from competing with its evictions. client-go's recorder would send them all at once.
	perSecond = 20
	// backlog is some minutes' worth. An Event that comes later than that helps nobody.
	backlog        = 10000
	requestTimeout = 10 * time.Second
	controller     = "sundown"
)

var retries = wait.Backoff{Steps: 5, Duration: time.Second, Factor: 2}

// Sender creates Events one at a time, Warnings first.
type Sender struct {
	client           client.Writer
	warnings, others chan *eventsv1.Event
}

// NewSender returns a Sender, which sends nothing until it is started.
func NewSender(c client.Writer) *Sender {
	return &Sender{client: c, warnings: make(chan *eventsv1.Event, backlog), others: make(chan *eventsv1.Event, backlog)}
}

// Send never blocks: if the backlog is full, the Event is dropped.
func (s *Sender) Send(ctx context.Context, event *eventsv1.Event) {
	event = event.DeepCopy() // the client decodes the answer into it, while the caller may still read its own
	event.EventTime, event.ReportingController, event.ReportingInstance = metav1.NowMicro(), controller, controller
	queue := s.others
	if event.Type == corev1.EventTypeWarning {
		queue = s.warnings
	}
	select {
	case queue <- event:
	default:
		log.FromContext(ctx).V(1).Info("too many Events are waiting to be sent, so one is dropped", "note", event.Note)
	}
}

// Start sends until ctx ends.
func (s *Sender) Start(ctx context.Context) error {
	for pace := rate.NewLimiter(perSecond, 1); pace.Wait(ctx) == nil; {
		select {
		case event := <-s.warnings:
			s.create(ctx, event)
			continue
		default:
		}
		select {
		case event := <-s.warnings:
			s.create(ctx, event)
		case event := <-s.others:
			s.create(ctx, event)
		case <-ctx.Done():
		}
	}
	return nil
}

// create tries again only if the API server did not answer. What it refuses, as in a namespace that is being deleted, is dropped.
func (s *Sender) create(ctx context.Context, event *eventsv1.Event) {
	var last error
	_ = wait.ExponentialBackoffWithContext(ctx, retries, func(ctx context.Context) (bool, error) { // last has the cause
		ctx, cancel := context.WithTimeout(ctx, requestTimeout)
		defer cancel()
		last = client.IgnoreAlreadyExists(s.client.Create(ctx, event))
		return last == nil || apierrors.ReasonForError(last) != metav1.StatusReasonUnknown, nil
	})
	if last != nil {
		log.FromContext(ctx).V(1).Info("cannot create an Event", "namespace", event.Namespace, "note", event.Note, "problem", last)
	}
}
