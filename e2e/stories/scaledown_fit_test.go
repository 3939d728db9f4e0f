package stories_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/e2e"
)

// These stories are about pods that seem to keep their node, and need not.

func TestScaleDownTakesAPodMarkedAsADaemonsForOne(t *testing.T) {
	c := e2e.New(t)
	node := c.Node()
	c.Pod(node, e2e.Bare, e2e.PodAnnotation("cluster-autoscaler.kubernetes.io/daemonset-pod", "true"))
	busyNode(c)

	c.EditPolicy(removesIdle(func(u *v1alpha1.UnderutilizedSpec) { u.TerminateAfter, u.TerminateEmptyAfter = "1h", "0s" }))

	c.AwaitGone(node)
	require.Equal(t, append([]v1alpha1.Phase{"underutilized"}, wholeRemoval...), c.Phases(node))
}

// ephemeralVolume offers one volume in each zone, and returns the option that gives a pod a new claim for one.
func ephemeralVolume(c *e2e.Cluster, zones ...string) e2e.PodOption {
	class := e2e.Create(c, &storagev1.StorageClass{
		ObjectMeta:        metav1.ObjectMeta{Name: c.Name},
		Provisioner:       "kubernetes.io/no-provisioner",
		VolumeBindingMode: new(storagev1.VolumeBindingWaitForFirstConsumer),
	})
	modes := []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}
	size := corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")}
	for _, zone := range zones {
		volume := e2e.Create(c, &corev1.PersistentVolume{
			ObjectMeta: metav1.ObjectMeta{Name: zone},
			Spec: corev1.PersistentVolumeSpec{
				StorageClassName:       class.Name,
				AccessModes:            modes,
				Capacity:               size,
				PersistentVolumeSource: corev1.PersistentVolumeSource{CSI: &corev1.CSIPersistentVolumeSource{Driver: "disk.e2e.test", VolumeHandle: zone}},
				NodeAffinity: &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
					MatchExpressions: []corev1.NodeSelectorRequirement{{Key: corev1.LabelTopologyZone, Operator: corev1.NodeSelectorOpIn, Values: []string{zone}}},
				}}}},
			},
		})
		e2e.AwaitState(c, volume, "is available", func(v *corev1.PersistentVolume) bool { return v.Status.Phase == corev1.VolumeAvailable })
	}
	claim := corev1.PersistentVolumeClaimSpec{StorageClassName: &class.Name, AccessModes: modes, Resources: corev1.VolumeResourceRequirements{Requests: size}}
	return func(pod *corev1.Pod) {
		pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: "cache", VolumeSource: corev1.VolumeSource{
			Ephemeral: &corev1.EphemeralVolumeSource{VolumeClaimTemplate: &corev1.PersistentVolumeClaimTemplate{Spec: claim}},
		}})
	}
}

func TestScaleDownMovesAPodWithAnEphemeralVolumeToAnotherZone(t *testing.T) {
	c := e2e.New(t)
	here, there := c.Name+"-here", c.Name+"-there"
	node := c.Node(e2e.NodeLabel(corev1.LabelTopologyZone, here))
	web := c.Deployment(1, ephemeralVolume(c, here, there))
	other := c.Node(e2e.NodeLabel(corev1.LabelTopologyZone, there), neverScaledDown)

	c.EditPolicy(removesIdle())

	c.AwaitGone(node)
	requireRunsOn(t, c, web, other)
}

// withPriority creates a PriorityClass, and returns the option that gives it to a pod.
func withPriority(t *testing.T, c *e2e.Cluster, value int32, preemption corev1.PreemptionPolicy) e2e.PodOption {
	class := e2e.Create(c, &schedulingv1.PriorityClass{
		ObjectMeta: metav1.ObjectMeta{GenerateName: c.Name + "-"}, Value: value, PreemptionPolicy: &preemption,
	})
	option := func(pod *corev1.Pod) { pod.Spec.PriorityClassName = class.Name }
	awaitAdmission(t, c, "pods can use the PriorityClass", func(_ *corev1.Pod, err error) bool { return err == nil }, option)
	return option
}

func TestScaleDownCountsOnTheRoomOfPodsThatWouldBePreempted(t *testing.T) {
	c := e2e.New(t)
	full := c.Node()
	// It takes longer to stop than a replacement may be unschedulable, unless that has been nominated for a node.
	c.Deployment(1, wantsCores("8"), withPriority(t, c, -10, corev1.PreemptLowerPriority), e2e.StopsAfter(7*time.Second))
	node := c.Node()
	web := deploymentOn(t, c, node, wantsCores("1"))

	c.EditPolicy(removesIdle())

	c.AwaitGone(node)
	requireRunsOn(t, c, web, full)
	require.Equal(t, append([]v1alpha1.Phase{"underutilized"}, wholeRemoval...), c.Phases(node))
}

func TestScaleDownCountsOnNoOtherPreemption(t *testing.T) {
	t.Parallel()
	for name, story := range map[string]struct {
		filler, mover int32
		preemption    corev1.PreemptionPolicy
	}{
		"of an ordinary pod":            {0, 1000, corev1.PreemptLowerPriority},
		"by a pod that never preempts":  {-10, 0, corev1.PreemptNever},
		"by a pod of negative priority": {-10, -5, corev1.PreemptLowerPriority},
	} {
		t.Run(name, func(t *testing.T) {
			c := e2e.New(t)
			c.Pod(c.Node(), wantsCores("8"), withPriority(t, c, story.filler, corev1.PreemptLowerPriority))
			node := c.Node()
			pod := c.ReplicaPod(node, wantsCores("1"), withPriority(t, c, story.mover, story.preemption))

			c.EditPolicy(removesIdle())

			awaitKept(t, c, node, v1alpha1.CauseNoRoom, pod.Name)
			c.RequireUndisturbed(pod)
		})
	}
}

func withEmptyDirs(names ...string) e2e.PodOption {
	return func(pod *corev1.Pod) {
		for _, name := range names {
			pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: name, VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}})
		}
	}
}

func TestScaleDownDiscardsOnlyDisposableVolumes(t *testing.T) {
	c := e2e.New(t)
	meshed, caching := c.Node(), c.Node()
	deploymentOn(t, c, meshed, withEmptyDirs("istio-envoy", "istio-data"))
	cache := c.ReplicaPod(caching, withEmptyDirs("istio-envoy", "istio-data", "thumbnails"))
	busyNode(c)
	disposes := func(names ...string) {
		c.EditPolicy(removesIdle(func(u *v1alpha1.UnderutilizedSpec) { u.DisposableVolumes = names }))
	}
	c.EditPolicy(removesIdle())
	awaitKept(t, c, meshed, v1alpha1.CauseLocalData, "istio-envoy")

	disposes("istio-envoy", "istio-data")
	c.AwaitGone(meshed)
	awaitKept(t, c, caching, v1alpha1.CauseLocalData, cache.Name, "thumbnails")
	c.RequireUndisturbed(cache)

	disposes("*")
	c.AwaitGone(caching)
}
