package caches

import (
	"context"
	"errors"
	"strconv"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	toolscache "k8s.io/client-go/tools/cache"
)

func TestEveryPageOfPodsIsListedAndTrimmedThoughOneExpires(t *testing.T) {
	const count = 2*podsPerPage + 1
	var expired atomic.Bool
	server := &toolscache.ListWatch{
		ListWithContextFunc: func(_ context.Context, options metav1.ListOptions) (runtime.Object, error) {
			assert.Empty(t, options.ResourceVersion, "the API server would ignore the limit")
			if options.Continue != "" && !expired.Swap(true) {
				return nil, apierrors.NewResourceExpired("compacted")
			}
			from, _ := strconv.Atoi(options.Continue)
			page := &corev1.PodList{ListMeta: metav1.ListMeta{ResourceVersion: "1"}}
			for i := from; i < min(from+int(options.Limit), count); i++ {
				page.Items = append(page.Items, corev1.Pod{
					ObjectMeta: metav1.ObjectMeta{Name: strconv.Itoa(i)},
					Spec:       corev1.PodSpec{Containers: []corev1.Container{{Env: []corev1.EnvVar{{Name: "BULK"}}}}},
				})
			}
			if next := from + len(page.Items); next < count {
				page.Continue = strconv.Itoa(next)
			}
			return page, nil
		},
		WatchFuncWithContext: func(_ context.Context, options metav1.ListOptions) (watch.Interface, error) {
			if options.SendInitialEvents != nil {
				return nil, errors.New("this server cannot stream a list")
			}
			return watch.NewFake(), nil
		},
	}
	informer := Options().NewInformer(server, &corev1.Pod{}, 0, nil)

	go informer.RunWithContext(t.Context())

	require.True(t, toolscache.WaitForCacheSync(t.Context().Done(), informer.HasSynced))
	require.Len(t, informer.GetStore().List(), count)
	for _, pod := range informer.GetStore().List() {
		require.Empty(t, pod.(*corev1.Pod).Spec.Containers[0].Env)
	}
}
