package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/await"
	"github.com/sundown-dev/sundown/drain"
	"github.com/sundown-dev/sundown/hack/localcluster"
)

const (
	namespace = metav1.NamespaceDefault
	// batchLabel names the nodes and pods of one run.
	batchLabel = "bench/batch"
	// workloadLabel groups pods as a Deployment's selector would.
	workloadLabel = "app"
	workloadSize  = 10
	policyName    = "bench"
	patience      = 30 * time.Minute
)

// neededControllers leaves out those that would only take CPU time from the subjects, and so hide their differences.
const neededControllers = "deployment,replicaset,disruption,nodelifecycle,serviceaccount,serviceaccount-token"

// benchCluster is a fresh cluster.
type benchCluster struct {
	*localcluster.Cluster
	controller *localcluster.Controller
	peer       *localcluster.Program
	// addNode creates a node. A peer that launches its own nodes replaces it.
	addNode func(context.Context, *corev1.Node) error
	owner   metav1.OwnerReference
	batches int
}

// withCluster runs use on a cluster of its own. Recording requests costs the API server, so timed scenarios do without.
func withCluster(ctx context.Context, recordRequests bool, use func(context.Context, *benchCluster) error) (err error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	cluster, err := localcluster.Start(ctx, localcluster.Options{Audit: recordRequests, Controllers: neededControllers})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, cluster.Stop()) }()
	// The plugin is built with the controller, and the build must not run beside a measurement.
	if output, err := cluster.Kubectl(ctx, "sundown", "--version").CombinedOutput(); err != nil {
		return fmt.Errorf("build Sundown: %w: %s", err, output)
	}
	// As a controller, this makes pods evictable without --force, and replaces none.
	owner := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "owner"}}
	if err := errors.Join(cluster.AddNode(ctx, localcluster.NewNode("system")), cluster.Client.Create(ctx, owner)); err != nil {
		return err
	}
	return use(ctx, &benchCluster{Cluster: cluster, addNode: cluster.AddNode, owner: *metav1.NewControllerRef(owner, corev1.SchemeGroupVersion.WithKind("ConfigMap"))})
}

// install gives Sundown every node of every batch, and leaves its replicas on the system node.
func (l *benchCluster) install(ctx context.Context, maxConcurrent string) error {
	return l.installWith(ctx, maxConcurrent, nil)
}

func (l *benchCluster) installWith(ctx context.Context, maxConcurrent string, underutilized *v1alpha1.UnderutilizedSpec) error {
	if err := l.Install(ctx); err != nil {
		return err
	}
	if output, err := l.Kubectl(ctx, "rollout", "status", "deployment/sundown", "-n", v1alpha1.DefaultNamespace).CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, output)
	}
	return l.Client.Create(ctx, &v1alpha1.TerminationPolicy{ObjectMeta: metav1.ObjectMeta{Name: policyName}, Spec: v1alpha1.TerminationPolicySpec{
		NodeSelector:  v1alpha1.Selector{MatchExpressions: []v1alpha1.Requirement{{Key: batchLabel, Operator: metav1.LabelSelectorOpExists}}},
		Settings:      v1alpha1.Settings{MaxConcurrent: new(intstr.Parse(maxConcurrent))},
		Underutilized: underutilized,
	}})
}

func (l *benchCluster) start(ctx context.Context) (err error) {
	l.controller, err = l.StartController(ctx)
	return err
}

func (l *benchCluster) newBatch() string {
	l.batches++
	return fmt.Sprint("batch-", l.batches)
}

// addNodes returns once a controller, if one runs, manages them. Each edit is given the node's number.
func (l *benchCluster) addNodes(ctx context.Context, batch, role string, count int, edits ...func(int, *corev1.Node)) ([]*corev1.Node, error) {
	nodes := make([]*corev1.Node, count)
	for i := range nodes {
		nodes[i] = localcluster.NewNode(fmt.Sprintf("%s-%s-%d", batch, role, i))
		nodes[i].Labels[batchLabel] = batch
		for _, edit := range edits {
			edit(i, nodes[i])
		}
	}
	if err := inParallel(ctx, 16, nodes, l.addNode); err != nil || l.controller == nil {
		return nodes, err
	}
	return nodes, l.awaitManaged(ctx, nodes)
}

func (l *benchCluster) awaitManaged(ctx context.Context, nodes []*corev1.Node) error {
	_, err := await.For(ctx, await.Objects[*corev1.Node](l.Client, &corev1.NodeList{}), func(s await.State[*corev1.Node]) (bool, error) {
		for _, node := range nodes {
			if seen := s.Objects[node.UID]; seen == nil || seen.Labels[v1alpha1.LabelPolicy] == "" {
				return false, nil
			}
		}
		return true, nil
	})
	return err
}

func template(batch string) corev1.PodTemplateSpec {
	requests := corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("100m"), corev1.ResourceMemory: resource.MustParse("64Mi")}
	return corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{batchLabel: batch}},
		Spec: corev1.PodSpec{
			NodeSelector: map[string]string{batchLabel: batch},
			Containers:   []corev1.Container{{Name: "main", Image: "app", Resources: corev1.ResourceRequirements{Requests: requests}}},
		},
	}
}

func workloadOf(podNumber int) string { return fmt.Sprint("app-", podNumber/workloadSize) }

func requestCPU(spec *corev1.PodSpec, milliCPU int64) {
	spec.Containers[0].Resources.Requests[corev1.ResourceCPU] = *resource.NewMilliQuantity(milliCPU, resource.DecimalSI)
}

func (l *benchCluster) newPod(batch string, number int) *corev1.Pod {
	t := template(batch)
	pod := &corev1.Pod{ObjectMeta: t.ObjectMeta, Spec: t.Spec}
	pod.Namespace, pod.Name = namespace, fmt.Sprintf("%s-%d", batch, number)
	pod.OwnerReferences = []metav1.OwnerReference{l.owner}
	return pod
}

func (l *benchCluster) createPods(ctx context.Context, pods []*corev1.Pod) error {
	return inParallel(ctx, 16, pods, func(ctx context.Context, pod *corev1.Pod) error { return l.Client.Create(ctx, pod) })
}

func (l *benchCluster) addDeployment(ctx context.Context, name string, replicas int32, pod corev1.PodTemplateSpec) error {
	return l.Client.Create(ctx, &appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name},
		Spec:       appsv1.DeploymentSpec{Replicas: &replicas, Selector: &metav1.LabelSelector{MatchLabels: pod.Labels}, Template: pod},
	})
}

// addPods returns once they are Ready. edit is given each pod's number.
func (l *benchCluster) addPods(ctx context.Context, batch string, nodes []*corev1.Node, each int, edit func(int, *corev1.Pod)) ([]*corev1.Pod, error) {
	var pods []*corev1.Pod
	for i := range each * len(nodes) {
		pod := l.newPod(batch, i)
		pod.Spec.NodeName = nodes[i%len(nodes)].Name
		if edit != nil {
			edit(i, pod)
		}
		pods = append(pods, pod)
	}
	if err := l.createPods(ctx, pods); err != nil {
		return nil, err
	}
	return pods, l.awaitPods(ctx, batch, len(pods), drain.Ready)
}

// awaitPods returns once so many pods of the batch have passed the test.
func (l *benchCluster) awaitPods(ctx context.Context, batch string, count int, test func(*corev1.Pod) bool) error {
	passed := map[string]bool{}
	_, err := await.For(ctx, await.Objects[*corev1.Pod](l.Client, &corev1.PodList{}, client.MatchingLabels{batchLabel: batch}),
		func(await.State[*corev1.Pod]) (bool, error) { return len(passed) >= count, nil },
		func(e await.Event[*corev1.Pod]) {
			if e.Type == await.Changed && test(e.Object) {
				passed[e.Object.Name] = true
			}
		})
	return err
}

func inParallel[T any](ctx context.Context, width int, items []T, do func(context.Context, T) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(width)
	for _, item := range items {
		group.Go(func() error { return do(ctx, item) })
	}
	return group.Wait()
}

// pause lets a stretch of time pass that is itself being measured.
func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
