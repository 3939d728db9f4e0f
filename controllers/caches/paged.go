package caches

import (
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	toolscache "k8s.io/client-go/tools/cache"
)

const podsPerPage = 500

// newInformer lists pods a page at a time, and trims each page as it comes. Where the API server cannot
// stream a list, an informer would otherwise hold every pod whole at once, and the little that is
// kept of each would pin most of that memory for good.
func (t podTrimmer) newInformer(source toolscache.ListerWatcher, kind runtime.Object, resync time.Duration, indexers toolscache.Indexers) toolscache.SharedIndexInformer {
	if _, isPod := kind.(*corev1.Pod); isPod {
		whole := toolscache.ToListerWatcherWithContext(source)
		source = &toolscache.ListWatch{
			WatchFuncWithContext: whole.WatchWithContext,
			ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
				// A list from the API server's cache ignores the limit. The latest version is at least as new as any asked for.
				options.Limit, options.ResourceVersion, options.ResourceVersionMatch = podsPerPage, "", ""
				page, err := whole.ListWithContext(ctx, options)
				if options.Continue != "" && apierrors.IsResourceExpired(err) {
					// Not wrapped: the pager would ask again with no limit, and take our first page for the whole list.
					return nil, errors.New("the list of pods expired between two pages")
				}
				if pods, ok := page.(*corev1.PodList); ok && err == nil {
					for i := range pods.Items {
						t.trim(&pods.Items[i])
					}
				}
				return page, err
			},
		}
	}
	return toolscache.NewSharedIndexInformer(source, kind, resync, indexers)
}
