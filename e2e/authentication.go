package e2e

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admission/v1"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/internal/webhookpath"
)

// WebhookConfiguration stands for Sundown's in the generic functions, such as [Get] and [Edit].
func WebhookConfiguration() *admissionregistrationv1.ValidatingWebhookConfiguration {
	return &admissionregistrationv1.ValidatingWebhookConfiguration{ObjectMeta: metav1.ObjectMeta{Name: webhookpath.ConfigurationName}}
}

// WebhookPath reads, live, the path that the API server is told to call.
func (c *Cluster) WebhookPath() string {
	c.t.Helper()
	return webhookpath.Of(Get(c, WebhookConfiguration()))
}

// AwaitSecretPath waits until the API server is told to call a secret path other than this one, and returns it.
func (c *Cluster) AwaitSecretPath(other string) (path string) {
	c.t.Helper()
	c.Poll("the webhook has a new secret path", func() error {
		if path = c.WebhookPath(); path == other || !webhookpath.IsSecret(path) {
			return fmt.Errorf("it has %s", path)
		}
		return nil
	})
	return path
}

// ReviewOfDelete returns what the API server would send the webhook for a delete of the node.
func (c *Cluster) ReviewOfDelete(node string) []byte {
	c.t.Helper()
	live := Get(c, NodeNamed(node))
	live.APIVersion, live.Kind, live.ManagedFields = "v1", "Node", nil
	review, err := json.Marshal(admissionv1.AdmissionReview{
		TypeMeta: metav1.TypeMeta{APIVersion: admissionv1.SchemeGroupVersion.String(), Kind: "AdmissionReview"},
		Request: &admissionv1.AdmissionRequest{
			UID: "1", Name: node, Operation: admissionv1.Delete, OldObject: runtime.RawExtension{Object: live},
			Kind: metav1.GroupVersionKind{Version: "v1", Kind: "Node"}, Resource: metav1.GroupVersionResource{Version: "v1", Resource: "nodes"},
			UserInfo: authenticationv1.UserInfo{Username: "kubernetes-admin"},
		},
	})
	require.NoError(c.t, err)
	return review
}

// PostReview sends [Cluster.ReviewOfDelete] straight to a replica of the local cluster, and returns the reason of the denial.
func (c *Cluster) PostReview(url, node string) metav1.StatusReason {
	c.t.Helper()
	_, trusting := c.Webhook()
	request, err := http.NewRequestWithContext(c.ctx, http.MethodPost, url, bytes.NewReader(c.ReviewOfDelete(node)))
	require.NoError(c.t, err)
	request.Header.Set("Content-Type", "application/json")
	response, err := trusting.Do(request)
	require.NoError(c.t, err)
	defer response.Body.Close()
	if response.StatusCode == http.StatusNotFound {
		return metav1.StatusReasonNotFound
	}
	var answer admissionv1.AdmissionReview
	require.NoError(c.t, json.NewDecoder(response.Body).Decode(&answer))
	require.False(c.t, answer.Response.Allowed)
	return answer.Response.Result.Reason
}

// KeepDeleting sends dry runs of the node's delete, one after another. The function that it returns stops that,
// and asserts that Sundown answered each one.
func (c *Cluster) KeepDeleting(node string) (requireAllConverted func()) {
	var (
		running   sync.WaitGroup
		converted int
		others    []error
	)
	ctx, stop := context.WithCancel(c.ctx)
	c.t.Cleanup(func() { stop(); running.Wait() })
	running.Go(func() {
		for pace := time.Tick(10 * time.Millisecond); ctx.Err() == nil; <-pace {
			if err := c.Client.Delete(c.ctx, NodeNamed(node), client.DryRunAll); apierrors.ReasonForError(err) == v1alpha1.ReasonTerminationStarted {
				converted++
			} else {
				others = append(others, err)
			}
		}
	})
	return func() {
		c.t.Helper()
		stop()
		running.Wait()
		require.Empty(c.t, others, "a nil is a delete that was allowed")
		require.Positive(c.t, converted)
		c.t.Logf("%d deletes were converted", converted)
	}
}
