package termination

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/sundown-dev/sundown/drain"
)

// This file serves the evictor, which needs a clientset with a REST client. The transport opens no connection.

func (w *world) newClientset() kubernetes.Interface {
	config := &rest.Config{Host: "http://api.invalid", QPS: -1, ContentConfig: rest.ContentConfig{ContentType: runtime.ContentTypeJSON}}
	clientset, err := kubernetes.NewForConfigAndClient(config, &http.Client{Transport: evictionAPI{w}})
	require.NoError(w.t, err)
	return clientset
}

type evictionAPI struct{ *world }

func (api evictionAPI) RoundTrip(r *http.Request) (*http.Response, error) {
	return send(r.Context(), api.world, evictorRequest, r.URL.Path, func() (*http.Response, error) {
		code, answer := api.serve(r)
		body, err := json.Marshal(answer)
		return &http.Response{
			StatusCode: code, Header: http.Header{"Content-Type": {runtime.ContentTypeJSON}}, Body: io.NopCloser(bytes.NewReader(body)),
		}, err
	})
}

func (api evictionAPI) serve(r *http.Request) (code int, answer runtime.Object) {
	var status metav1.Status
	switch pod, evicts := strings.CutSuffix(r.URL.Path, "/eviction"); {
	case r.Method == http.MethodGet && path.Base(r.URL.Path) == "poddisruptionbudgets":
		return http.StatusOK, &policyv1.PodDisruptionBudgetList{Items: []policyv1.PodDisruptionBudget{*api.budget}}
	case evicts:
		var eviction policyv1.Eviction
		require.NoError(api.t, json.NewDecoder(r.Body).Decode(&eviction))
		status = api.move(drain.ActionEvict, path.Base(pod), eviction.DeleteOptions.GracePeriodSeconds)
	default:
		require.Equal(api.t, http.MethodDelete, r.Method, "unexpected request to %s", r.URL.Path)
		var options metav1.DeleteOptions
		require.NoError(api.t, json.NewDecoder(r.Body).Decode(&options))
		if status = api.move(drain.ActionDelete, path.Base(pod), options.GracePeriodSeconds); status.Status == metav1.StatusSuccess {
			return http.StatusOK, &corev1.Pod{}
		}
	}
	status.APIVersion, status.Kind = "v1", "Status"
	return int(status.Code), &status
}

// move is the API server's answer to an eviction or a pod's delete.
func (w *world) move(action drain.Action, name string, graceSeconds *int64) metav1.Status {
	for _, n := range w.remaining() {
		i := slices.IndexFunc(n.pods, func(pod *corev1.Pod) bool { return pod.Name == name })
		if i < 0 {
			continue
		}
		pod, grace := n.pods[i].DeepCopy(), podGrace
		n.checkMove(action, pod, graceSeconds)
		if graceSeconds != nil {
			grace = time.Duration(*graceSeconds) * time.Second
		}
		if action == drain.ActionEvict && kindOf(pod) == budgetedPod && pod.DeletionTimestamp == nil {
			if !w.budgetAllows() {
				refusal := apierrors.NewTooManyRequests("the budget allows no disruption", 0).ErrStatus
				refusal.Details.Causes = []metav1.StatusCause{{Type: policyv1.DisruptionBudgetCause}}
				return refusal
			}
			w.setBudget(false)
		}
		if end := time.Now().Add(grace).Truncate(time.Second); pod.DeletionTimestamp == nil || end.Before(pod.DeletionTimestamp.Time) {
			pod.DeletionTimestamp, pod.DeletionGracePeriodSeconds = &metav1.Time{Time: end}, new(int64(grace.Seconds()))
			pod.ResourceVersion, n.pods[i] = w.nextVersion(), pod
		}
		return metav1.Status{Status: metav1.StatusSuccess, Code: http.StatusCreated}
	}
	return apierrors.NewNotFound(corev1.Resource("pods"), name).ErrStatus
}
