package clusterapi

import (
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
)

const group = "cluster.x-k8s.io"

// Cluster API's keys.
const (
	annotationMachine          = group + "/machine"
	annotationClusterName      = group + "/cluster-name"
	annotationClusterNamespace = group + "/cluster-namespace"
	annotationPaused           = group + "/paused"
	annotationDeleteFirst      = group + "/delete-machine"
	annotationMinSize          = group + "/cluster-api-autoscaler-node-group-min-size"
	annotationSkipDrain        = "machine." + group + "/exclude-node-draining"
	annotationSkipVolumes      = "machine." + group + "/exclude-wait-for-node-volume-detach"
	labelClusterName           = group + "/cluster-name"
	labelControlPlane          = group + "/control-plane"
	labelPoolName              = group + "/pool-name"
	labelTopologyName          = "topology." + group + "/deployment-name"
)

// Ours.
const (
	// ourMark is the value of the annotations that we put on a Machine, which tells them from anyone else's.
	ourMark = "sundown"
	// annotationReceipts lists, with commas between, the UIDs of the Machines that the replicas were lowered for.
	annotationReceipts = "sundown.dev/shrunk-for"
)

type kind string

const (
	machineKind    kind = "Machine"
	setKind        kind = "MachineSet"
	deploymentKind kind = "MachineDeployment"
	clusterKind    kind = "Cluster"
)

func (k kind) resource() string { return strings.ToLower(string(k)) + "s" }

// object has the fields that we read, of any of those kinds.
type object struct {
	Kind              kind `json:"kind"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		ClusterName string `json:"clusterName"`
		ProviderID  string `json:"providerID"`
		Paused      bool   `json:"paused"`
		Replicas    int32  `json:"replicas"`
		Topology    struct {
			Workers struct {
				MachineDeployments []struct {
					Name     string `json:"name"`
					Replicas *int32 `json:"replicas"`
				} `json:"machineDeployments"`
			} `json:"workers"`
		} `json:"topology"`
	} `json:"spec"`
	Status struct {
		ObservedGeneration int64 `json:"observedGeneration"`
		Replicas           int32 `json:"replicas"`
		NodeRef            struct {
			Name string `json:"name"`
		} `json:"nodeRef"`
		Conditions []condition `json:"conditions"`
		// V1beta2 is where v1beta1 has the conditions that we read.
		V1beta2 struct {
			Conditions []condition `json:"conditions"`
		} `json:"v1beta2"`
	} `json:"status"`
}

type condition struct {
	Type   string `json:"type"`
	Reason string `json:"reason"`
}

func decode(from *unstructured.Unstructured) (*object, error) {
	var o object
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(from.Object, &o); err != nil {
		return nil, fmt.Errorf("read %s %s: %w", from.GetKind(), from.GetName(), err)
	}
	o.ManagedFields = nil
	return &o, nil
}

func (o *object) String() string { return fmt.Sprintf("%s %s/%s", o.Kind, o.Namespace, o.Name) }

func (o *object) paused() bool {
	return o.Spec.Paused || metav1.HasAnnotation(o.ObjectMeta, annotationPaused)
}

func (o *object) deleting() bool { return o.DeletionTimestamp != nil }

// deletingAt reports whether a Machine's deletion is at one of these steps.
func (o *object) deletingAt(reasons ...string) bool {
	return o.deleting() && slices.ContainsFunc(slices.Concat(o.Status.Conditions, o.Status.V1beta2.Conditions), func(c condition) bool {
		return c.Type == "Deleting" && slices.Contains(reasons, c.Reason)
	})
}

// infrastructureGone is true once only the Node is left. Cluster API may wait for that for ever, and we keep it until the machine has gone.
func (o *object) infrastructureGone() bool { return o.deletingAt("DeletingNode", "DeletionCompleted") }

func (o *object) controlledBy(owner *object) bool {
	controller := metav1.GetControllerOfNoCopy(o)
	return controller != nil && controller.UID == owner.UID
}

func (o *object) receipts() []string {
	return strings.FieldsFunc(o.Annotations[annotationReceipts], func(r rune) bool { return r == ',' })
}
