package v1alpha1

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// inVersionTwo leads readFixture from the folder of version 1 to that of version 2.
func inVersionTwo(kind string) string { return filepath.Join("..", "v2", kind) }

func TestNodesOfVersionTwoAreStillRead(t *testing.T) {
	at := func(minute int) time.Time { return time.Date(2030, 1, 2, 3, minute, 0, 5e8, time.UTC) }
	leaving := func(version int, phase Phase, removal Removal) State {
		removal.At = at(1)
		return State{Version: version, NodeUID: "worker-uid", Phase: phase, Since: at(6), Removal: &removal}
	}
	shrinking := leaving(2, PhaseDraining, Removal{Automatic: true, Reason: "kernel", Shrinks: true, Unchecked: true})
	shrinking.Matched = "kernel/0a1b2c3d=2030-01-02T03:00:00.5Z"
	states := map[string]State{
		"maintenance": leaving(2, PhaseDrained, Removal{Reason: ReasonMaintenance, DrainOnly: true, BootID: "first-boot", DrainStarted: at(2), Changed: Changes{Cordon: true}}),
		"urgent":      leaving(2, PhaseTerminable, Removal{Automatic: true, Reason: "spot", DrainOnly: true, Urgent: true}),
		"shrinking":   shrinking,
		"committed":   leaving(1, PhaseDrained, Removal{Automatic: true, Reason: "kernel"}),
		"cooldown":    {Version: 1, NodeUID: "worker-uid", Joining: true, Cooldown: &Cooldown{Trigger: "kernel", Since: at(6)}},
	}
	files, err := os.ReadDir("testdata/v2/nodes")
	require.NoError(t, err)
	require.Len(t, files, len(states), "every fixture needs its values asserted")
	for name, want := range states {
		t.Run(name, func(t *testing.T) {
			node := readFixture[corev1.Node](t, inVersionTwo("nodes"), name)
			records, err := ReadRecords(node)
			require.NoError(t, err)
			require.Equal(t, want, records.State)

			written := node.DeepCopy()
			require.NoError(t, WriteState(written, records.State))
			require.JSONEq(t, node.Annotations[AnnotationState], written.Annotations[AnnotationState])

			require.NoError(t, Release(node))
			require.Empty(t, node.Labels)
			require.Empty(t, node.Annotations)
			require.False(t, node.Spec.Unschedulable)
		})
	}
}

func TestAPolicyWithTriggersIsStillRead(t *testing.T) {
	policy := readFixture[TerminationPolicy](t, inVersionTwo("policies"), "triggers")

	require.Equal(t, TerminationPolicySpec{Settings: Settings{Provider: ProviderHTTP}, MaxUnhealthy: new(intstr.FromInt32(3)), Triggers: []Trigger{{
		Name: "kernel", OlderThan: "1d12h", Condition: &TriggerCondition{Type: "KernelDeadlock", Status: "True"}, Taint: "example.com/broken",
		Selector: new(MatchLabels(map[string]string{"image": "v1"})), For: "5m", Action: TriggerDrain, Deadline: "30m", Urgent: true,
		GiveUpAfter: "2d", Windows: []Window{{Days: []Day{"Sat"}}},
	}}}, policy.Spec)
	require.Equal(t, 36*time.Hour, policy.Spec.Triggers[0].OlderThan.Or(0))
}
