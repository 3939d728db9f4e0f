package e2e

import (
	"context"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http/httptest"
	"sync"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
)

// ForeignWebhook is somebody else's validating webhook, on loopback. It sees one kind of request for one object,
// and allows it until told otherwise.
type ForeignWebhook struct {
	// Name is what the API server calls it in a refusal.
	Name string

	mu      sync.Mutex
	answer  *admission.Response // nil: calls hang
	changed chan struct{}
	calls   int
}

// EvictionWebhook puts a webhook in the way of the pod's evictions, and returns once the API server calls it.
func (c *Cluster) EvictionWebhook(pod *corev1.Pod) *ForeignWebhook {
	c.t.Helper()
	return c.foreignWebhook(admissionv1.Create, "pods/eviction",
		fmt.Sprintf("request.namespace == %q && request.name == %q", pod.Namespace, pod.Name),
		func() error {
			return c.Client.SubResource("eviction").Create(c.ctx, blankOf(pod), &policyv1.Eviction{}, client.DryRunAll)
		})
}

// NodeDeleteWebhook is [Cluster.EvictionWebhook] for deletes of the node. [NodeController] is exempt.
func (c *Cluster) NodeDeleteWebhook(node string) *ForeignWebhook {
	c.t.Helper()
	return c.foreignWebhook(admissionv1.Delete, "nodes",
		fmt.Sprintf("oldObject.metadata.name == %q && request.userInfo.username != %q", node, NodeController),
		func() error { return c.Client.Delete(c.ctx, NodeNamed(node), client.DryRunAll) })
}

func (c *Cluster) foreignWebhook(operation admissionv1.OperationType, resource, scope string, dryRun func() error) *ForeignWebhook {
	c.t.Helper()
	w := &ForeignWebhook{Name: c.next("webhook") + "." + c.Name + ".test", answer: new(admission.Allowed("")), changed: make(chan struct{})}
	server := httptest.NewTLSServer(&admission.Webhook{Handler: admission.HandlerFunc(w.handle)})
	c.t.Cleanup(func() {
		w.Allow() // Close waits for the calls that hang
		server.Close()
	})
	Create(c, &admissionv1.ValidatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: w.Name},
		Webhooks: []admissionv1.ValidatingWebhook{{
			Name: w.Name,
			ClientConfig: admissionv1.WebhookClientConfig{
				URL:      &server.URL,
				CABundle: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}),
			},
			Rules: []admissionv1.RuleWithOperations{{
				Operations: []admissionv1.OperationType{operation},
				Rule:       admissionv1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{resource}},
			}},
			MatchConditions:         []admissionv1.MatchCondition{{Name: "one-object", Expression: scope}},
			SideEffects:             new(admissionv1.SideEffectClassNone),
			TimeoutSeconds:          new(int32(30)),
			AdmissionReviewVersions: []string{"v1"},
		}},
	})
	c.Poll("the API server calls webhook "+w.Name, func() error {
		if err := dryRun(); w.Calls() == 0 {
			return errors.Join(errors.New("a dry run did not reach it"), err)
		}
		return nil
	})
	w.mu.Lock()
	defer w.mu.Unlock()
	w.calls = 0
	return w
}

// Allow lets requests through, those that hang included.
func (w *ForeignWebhook) Allow() { w.set(new(admission.Allowed(""))) }

// Refuse denies requests with that HTTP status.
func (w *ForeignWebhook) Refuse(code int32, message string) {
	w.set(new(admission.Errored(code, errors.New(message))))
}

// Hang leaves requests unanswered.
func (w *ForeignWebhook) Hang() { w.set(nil) }

// Calls counts the requests that have reached the webhook, answered or not.
func (w *ForeignWebhook) Calls() int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.calls
}

// AwaitCalls waits until the webhook has been called at least so many times.
func (c *Cluster) AwaitCalls(w *ForeignWebhook, calls int) {
	c.t.Helper()
	c.Poll(fmt.Sprintf("webhook %s has had %d calls", w.Name, calls), func() error {
		if got := w.Calls(); got < calls {
			return fmt.Errorf("it has had %d", got)
		}
		return nil
	})
}

func (w *ForeignWebhook) set(answer *admission.Response) {
	w.mu.Lock()
	defer w.mu.Unlock()
	close(w.changed)
	w.answer, w.changed = answer, make(chan struct{})
}

func (w *ForeignWebhook) handle(ctx context.Context, _ admission.Request) admission.Response {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.calls++
	for w.answer == nil && ctx.Err() == nil {
		changed := w.changed
		w.mu.Unlock()
		select {
		case <-changed:
		case <-ctx.Done():
		}
		w.mu.Lock()
	}
	if w.answer == nil {
		return admission.Denied("the caller gave up")
	}
	return admission.Response{AdmissionResponse: *w.answer.DeepCopy()}
}
