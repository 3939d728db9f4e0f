package stories_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/e2e"
)

// These stories are about workloads that a careless eviction would take down, or fail.

// replicated creates each kind of workload that has replicas.
var replicated = map[string]func(*e2e.Cluster, int32, ...e2e.PodOption) client.Object{
	"Deployment": func(c *e2e.Cluster, replicas int32, opts ...e2e.PodOption) client.Object {
		return c.Deployment(replicas, opts...)
	},
	"StatefulSet": func(c *e2e.Cluster, replicas int32, opts ...e2e.PodOption) client.Object {
		return c.StatefulSet(replicas, opts...)
	},
}

// oneNodeEach gives a workload's pods a host port, which keeps them apart.
func oneNodeEach(pod *corev1.Pod) {
	pod.Spec.Containers[0].Ports = []corev1.ContainerPort{{ContainerPort: 8080, HostPort: 8080}}
}

func TestScaleDownKeepsOneOfTwoSlowReplicasReady(t *testing.T) {
	t.Parallel()
	slow := e2e.StartsAfter(2 * time.Second)
	for kind, create := range replicated {
		t.Run(kind+" on two nodes", func(t *testing.T) {
			c := e2e.New(t)
			first, second := c.Node(), c.Node()
			workload := create(c, 2, slow, oneNodeEach)
			busyNode(c)
			busyNode(c)

			c.EditPolicy(removesIdle())

			c.AwaitGone(first, second)
			require.Equal(t, 1, fewestReady(t, c, workload, 2))
			require.Len(t, c.AwaitReadyPods(workload, 2), 2)
		})
		t.Run(kind+" on one node", func(t *testing.T) {
			c := e2e.New(t)
			node := c.Node()
			workload := create(c, 2, slow)
			busyNode(c)

			c.EditPolicy(removesIdle())

			c.AwaitGone(node)
			require.Equal(t, 1, fewestReady(t, c, workload, 2))
			require.Len(t, c.AwaitReadyPods(workload, 2), 2)
		})
	}
}

func TestScaleDownWaitsWhileOtherReplicasAreNotReady(t *testing.T) {
	t.Parallel()
	for name, story := range map[string]struct {
		kind     string
		replicas int32
	}{
		"the only Ready replica": {"Deployment", 2},
		// It would not replace the evicted pod until the unready one has recovered.
		"an ordered StatefulSet": {"StatefulSet", 3},
	} {
		t.Run(name, func(t *testing.T) {
			c := e2e.New(t)
			for range story.replicas - 1 {
				busyNode(c)
			}
			workload := replicated[story.kind](c, story.replicas-1, oneNodeEach)
			sick := c.Pods(workload)[0]
			node := c.Node()
			scaleTo(c, workload, story.replicas)
			pods := c.AwaitReadyPods(workload, story.replicas)
			pod := pods[slices.IndexFunc(pods, func(p *corev1.Pod) bool { return p.Spec.NodeName == node })]
			busyNode(c)
			makeUnready(c, sick)

			c.EditPolicy(removesIdle())
			awaitKept(t, c, node, v1alpha1.CauseRescheduling, workload.GetName())
			c.RequireUndisturbed(pod)

			c.RequireOrder(makeReady(c, sick), c.AwaitTerminating(pod).Object)
			c.AwaitGone(node)
		})
	}
}

func TestScaleDownWaitsForAJobThatAnEvictionWouldFail(t *testing.T) {
	t.Parallel()
	for name, fragile := range map[string]func(*batchv1.JobSpec){
		"backoffLimit": func(job *batchv1.JobSpec) { job.PodFailurePolicy, job.BackoffLimit = nil, new(int32(0)) },
		"backoffLimitPerIndex": func(job *batchv1.JobSpec) {
			job.PodFailurePolicy, job.BackoffLimitPerIndex = nil, new(int32(0))
			job.CompletionMode, job.Completions = new(batchv1.IndexedCompletion), new(int32(1))
		},
		"podFailurePolicy": func(job *batchv1.JobSpec) {
			job.PodFailurePolicy.Rules[0].Action = batchv1.PodFailurePolicyActionFailJob
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := e2e.New(t)
			node, job := c.Node(), c.NewJob()
			fragile(&job.Spec)
			pod := requireRunsOn(t, c, e2e.Create(c, job), node)
			busyNode(c)

			c.EditPolicy(removesIdle())
			awaitKept(t, c, node, v1alpha1.CauseBarePod, pod.Name, name)
			c.RequireUndisturbed(pod)

			c.Finish(pod, corev1.PodSucceeded)
			c.AwaitGone(node)
			done := e2e.AwaitState(c, job, "is complete", func(j *batchv1.Job) bool { return j.Status.CompletionTime != nil })
			require.Zero(t, done.Status.Failed)
		})
	}
}

func TestScaleDownMovesAJobThatIgnoresEvictions(t *testing.T) {
	c := e2e.New(t)
	node, job := c.Node(), c.NewJob()
	job.Spec.BackoffLimit = new(int32(0))
	requireRunsOn(t, c, e2e.Create(c, job), node)
	busy := busyNode(c)

	c.EditPolicy(removesIdle())

	drained := c.AwaitPhase(node, "drained")
	c.RequireOrder(requireRunsOn(t, c, job, busy), drained)
	c.AwaitGone(node)
	require.Zero(t, e2e.Get(c, job).Status.Failed)
}
