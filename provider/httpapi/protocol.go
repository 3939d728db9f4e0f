package httpapi

import (
	"k8s.io/apimachinery/pkg/types"

	"github.com/sundown-dev/sundown/provider"
)

// The paths below the base URL. Both take a POST of a [Request].
const (
	PathTerminate = "/terminate"
	PathStatus    = "/status"
)

// Request names a machine. A kubelet can choose its own ProviderID and most of its Labels.
type Request struct {
	Node       string            `json:"node"`
	UID        types.UID         `json:"uid"`
	ProviderID string            `json:"providerID"`
	Labels     map[string]string `json:"labels"`
	// SystemUUID and MachineID are what the node reported when its removal was asked for. They tell the
	// machine from one that has taken over its Node since.
	SystemUUID string `json:"systemUUID,omitempty"`
	MachineID  string `json:"machineID,omitempty"`
	// Replace asks that the machine's group launches a replacement. Otherwise the group shrinks.
	Replace bool `json:"replace"`
}

// Reply goes with status 200.
type Reply struct {
	State provider.State `json:"state"`
}

// Refusal goes with status 409. It says that the machine is not going, and that this call will not make it go.
type Refusal struct {
	Message string `json:"message"`
}
