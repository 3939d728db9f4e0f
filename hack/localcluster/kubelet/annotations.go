package kubelet

// The annotations that control the simulation.
const (
	// StartAfter, on a pod, is a duration for which it is Running but not Ready.
	StartAfter = "kubelet.sundown.test/start-after"
	// StopAfter, on a pod, is how long it takes to stop, from the start of its
	// termination and capped by its deletion grace. Set "0s" to release it.
	StopAfter = "kubelet.sundown.test/stop-after"
	// Unready, on a pod, keeps it Running but not Ready while it is "true".
	Unready = "kubelet.sundown.test/unready"
	// Exit, on a pod, takes it to the phase that it names: "Succeeded" or "Failed".
	Exit = "kubelet.sundown.test/exit"
	// Dead, on a node, silences its kubelet while it is "true": the Ready condition
	// is Unknown, its pods are unready, and none of them starts or is removed.
	Dead = "kubelet.sundown.test/dead"
)
