package fit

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

func (s *shape) sharesPortWith(other *shape) bool {
	for _, a := range s.ports {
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

// portsTaken finds the hosts on which one of the kind's ports is taken: now, and still when terminating
// pods have gone. They are nil if it has no port.
func (m *Model) portsTaken(k *kind) (now, soon hostSet) {
	if len(k.ports) == 0 {
		return nil, nil
	}
	now, soon = m.newSet(), m.newSet()
	for _, other := range m.relate().withPorts {
		if !k.sharesPortWith(other.shape) {
			continue
		}
		for _, p := range other.placed {
			if now.add(p.host); !p.terminating {
				soon.add(p.host)
			}
		}
	}
	return now, soon
}
