package placement

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
)

// hostPortsOf lists the host ports that the pod holds for as long as it runs: sidecars have them too.
func hostPortsOf(pod *corev1.Pod) []corev1.ContainerPort {
	var ports []corev1.ContainerPort
	collect := func(c *corev1.Container) {
		for _, port := range c.Ports {
			if port.HostPort > 0 {
				ports = append(ports, port)
			}
		}
	}
	for i := range pod.Spec.Containers {
		collect(&pod.Spec.Containers[i])
	}
	for i := range pod.Spec.InitContainers {
		if c := &pod.Spec.InitContainers[i]; ptr.Deref(c.RestartPolicy, "") == corev1.ContainerRestartPolicyAlways {
			collect(c)
		}
	}
	return ports
}

func (p *pod) sharesPortWith(other *pod) bool {
	for _, a := range p.ports {
		for _, b := range other.ports {
			sameProtocol := cmp.Or(a.Protocol, corev1.ProtocolTCP) == cmp.Or(b.Protocol, corev1.ProtocolTCP)
			if a.HostPort == b.HostPort && sameProtocol && (a.HostIP == b.HostIP || anyAddress(a) || anyAddress(b)) {
				return true
			}
		}
	}
	return false
}

func anyAddress(port corev1.ContainerPort) bool { return port.HostIP == "" || port.HostIP == "0.0.0.0" }
