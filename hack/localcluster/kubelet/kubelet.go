package kubelet

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	corev1listers "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
)

const (
	workers       = 16
	nodeNameField = "spec.nodeName"
)

// Kubelets is the running stand-in.
type Kubelets struct {
	client      corev1client.CoreV1Interface
	pods, nodes cache.SharedIndexInformer
	// queue holds pods and, with no namespace, nodes.
	queue   workqueue.TypedRateLimitingInterface[cache.ObjectName]
	cancel  context.CancelFunc
	running sync.WaitGroup

	mu   sync.Mutex
	seen map[cache.ObjectName]seenPod
}

// seenPod has the UID because a pod's name can be used again.
type seenPod struct {
	uid types.UID
	clocks
}

// Start returns once the stand-in has seen every node and pod. The context
// bounds start-up only; failed writes go to its logr.Logger, and are retried.
func Start(ctx context.Context, config *rest.Config) (*Kubelets, error) {
	config = rest.CopyConfig(config)
	config.ContentType, config.UserAgent = runtime.ContentTypeProtobuf, "simulated-kubelet"
	client, err := corev1client.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	bound := fields.OneTermNotEqualSelector(nodeNameField, "")
	k := &Kubelets{
		client: client,
		pods: cache.NewSharedIndexInformer(cache.NewListWatchFromClient(client.RESTClient(), "pods", "", bound),
			&corev1.Pod{}, 0, cache.Indexers{nodeNameField: nodeNameOf}),
		nodes: cache.NewSharedIndexInformer(cache.NewListWatchFromClient(client.RESTClient(), "nodes", "", fields.Everything()),
			&corev1.Node{}, 0, cache.Indexers{}),
		seen: map[cache.ObjectName]seenPod{},
	}
	if err := k.subscribe(); err != nil {
		return nil, err
	}
	k.queue = workqueue.NewTypedRateLimitingQueue(
		workqueue.NewTypedItemExponentialFailureRateLimiter[cache.ObjectName](5*time.Millisecond, time.Second))

	life, cancel := context.WithCancel(context.WithoutCancel(ctx))
	k.cancel = cancel
	k.running.Go(func() { k.pods.RunWithContext(life) })
	k.running.Go(func() { k.nodes.RunWithContext(life) })
	if !cache.WaitForCacheSync(ctx.Done(), k.pods.HasSynced, k.nodes.HasSynced) {
		k.Stop()
		return nil, fmt.Errorf("waiting for the simulated kubelets to list nodes and pods: %w", context.Cause(ctx))
	}
	for range workers {
		k.running.Go(func() { k.work(life) })
	}
	return k, nil
}

// Stop returns when the stand-in has made its last write.
func (k *Kubelets) Stop() {
	k.cancel()
	k.queue.ShutDown()
	k.running.Wait()
}

func nodeNameOf(object any) ([]string, error) {
	pod, ok := object.(*corev1.Pod)
	if !ok {
		return nil, fmt.Errorf("expected a pod, got %T", object)
	}
	return []string{pod.Spec.NodeName}, nil
}

func (k *Kubelets) subscribe() error {
	_, podErr := k.pods.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    k.enqueue,
		UpdateFunc: func(_, pod any) { k.enqueue(pod) },
		DeleteFunc: k.enqueue,
	})
	_, nodeErr := k.nodes.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    func(node any) { k.nodeChanged(nil, node) },
		UpdateFunc: k.nodeChanged,
	})
	return errors.Join(podErr, nodeErr)
}

func (k *Kubelets) enqueue(object any) {
	if name, err := cache.DeletionHandlingObjectToName(object); err == nil {
		k.queue.Add(name)
	}
}

// nodeChanged wakes a node's pods only when it appears, dies or revives.
func (k *Kubelets) nodeChanged(before, after any) {
	node, ok := after.(*corev1.Node)
	if !ok {
		return
	}
	k.enqueue(node)
	if old, ok := before.(*corev1.Node); ok && dead(old) == dead(node) {
		return
	}
	pods, _ := k.pods.GetIndexer().ByIndex(nodeNameField, node.Name) // fails only for an unknown index
	for _, pod := range pods {
		k.enqueue(pod)
	}
}

func (k *Kubelets) work(ctx context.Context) {
	for {
		name, shutdown := k.queue.Get()
		if shutdown {
			return
		}
		step := k.syncPod
		if name.Namespace == "" {
			step = k.syncNode
		}
		// A missing or changed object comes with an event of its own.
		if err := step(ctx, name); err == nil || apierrors.IsNotFound(err) || apierrors.IsConflict(err) {
			k.queue.Forget(name)
		} else {
			logr.FromContextOrDiscard(ctx).Error(err, "Will retry", "object", name.String())
			k.queue.AddRateLimited(name)
		}
		k.queue.Done(name)
	}
}

func (k *Kubelets) syncNode(ctx context.Context, name cache.ObjectName) error {
	node, err := corev1listers.NewNodeLister(k.nodes.GetIndexer()).Get(name.Name)
	if err != nil {
		return err
	}
	if update := nodeUpdate(node, metav1.Now()); update != nil {
		_, err = k.client.Nodes().UpdateStatus(ctx, update, metav1.UpdateOptions{})
	}
	return err
}

func (k *Kubelets) syncPod(ctx context.Context, name cache.ObjectName) error {
	pod, err := corev1listers.NewPodLister(k.pods.GetIndexer()).Pods(name.Namespace).Get(name.Name)
	if err != nil {
		k.forget(name)
		return err
	}
	node, err := corev1listers.NewNodeLister(k.nodes.GetIndexer()).Get(pod.Spec.NodeName)
	if err != nil {
		return err
	}
	now := time.Now()
	var seen clocks
	if !dead(node) {
		seen = k.observe(name, pod, now)
	}

	next := decide(now, pod, dead(node), seen)
	if next.wake > 0 {
		k.queue.AddAfter(name, next.wake)
	}
	pods := k.client.Pods(pod.Namespace)
	if next.state != stateOf(pod) {
		if _, err := pods.UpdateStatus(ctx, podWith(pod, next.state, metav1.NewTime(now)), metav1.UpdateOptions{}); err != nil {
			return err
		}
	}
	if !next.remove {
		return nil
	}
	return pods.Delete(ctx, pod.Name, metav1.DeleteOptions{
		GracePeriodSeconds: new(int64(0)),
		Preconditions:      metav1.NewUIDPreconditions(string(pod.UID)),
	})
}

func (k *Kubelets) observe(name cache.ObjectName, pod *corev1.Pod, now time.Time) clocks {
	k.mu.Lock()
	defer k.mu.Unlock()
	seen := k.seen[name]
	if seen.uid != pod.UID {
		seen = seenPod{uid: pod.UID, clocks: clocks{started: now}}
	}
	if pod.DeletionTimestamp != nil && seen.terminating.IsZero() {
		seen.terminating = now
	}
	k.seen[name] = seen
	return seen.clocks
}

func (k *Kubelets) forget(name cache.ObjectName) {
	k.mu.Lock()
	defer k.mu.Unlock()
	delete(k.seen, name)
}
