package e2e

import (
	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Devices is a kind of device that the scheduler allocates by resource claims. No driver stands behind it.
type Devices struct {
	c                *Cluster
	driver, template string
}

// Devices creates a DeviceClass of the test's own, and a template for claims on it.
func (c *Cluster) Devices() Devices {
	c.t.Helper()
	if _, err := c.Client.RESTMapper().RESTMapping(resourcev1.SchemeGroupVersion.WithKind("DeviceClass").GroupKind(), "v1"); meta.IsNoMatchError(err) {
		c.t.Skip("needs resource claims, which Kubernetes serves from 1.34")
	}
	driver := c.Name + ".e2e.test"
	class := Create(c, &resourcev1.DeviceClass{
		ObjectMeta: metav1.ObjectMeta{Name: c.Name},
		Spec: resourcev1.DeviceClassSpec{Selectors: []resourcev1.DeviceSelector{
			{CEL: &resourcev1.CELDeviceSelector{Expression: `device.driver == "` + driver + `"`}},
		}},
	})
	template := Create(c, &resourcev1.ResourceClaimTemplate{
		ObjectMeta: c.meta("device"),
		Spec: resourcev1.ResourceClaimTemplateSpec{Spec: resourcev1.ResourceClaimSpec{Devices: resourcev1.DeviceClaim{
			Requests: []resourcev1.DeviceRequest{{Name: "device", Exactly: &resourcev1.ExactDeviceRequest{DeviceClassName: class.Name}}},
		}}},
	})
	return Devices{c: c, driver: driver, template: template.Name}
}

// Node is [Cluster.Node] for a node with one such device.
func (d Devices) Node(opts ...NodeOption) string {
	d.c.t.Helper()
	node := d.c.Node(opts...)
	Create(d.c, &resourcev1.ResourceSlice{
		ObjectMeta: metav1.ObjectMeta{Name: node},
		Spec: resourcev1.ResourceSliceSpec{
			Driver:   d.driver,
			NodeName: &node,
			Pool:     resourcev1.ResourcePool{Name: node, ResourceSliceCount: 1},
			Devices:  []resourcev1.Device{{Name: "device-0"}},
		},
	})
	return node
}

// Claim is the [PodOption] that makes a pod claim one such device.
func (d Devices) Claim(pod *corev1.Pod) {
	pod.Spec.ResourceClaims = []corev1.PodResourceClaim{{Name: "device", ResourceClaimTemplateName: &d.template}}
}
