package v1alpha1

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/yaml"
)

const fixtures = "testdata/v1"

func fixtureText(t testing.TB, kind, name string) []byte {
	t.Helper()
	raw, err := os.ReadFile(filepath.Join(fixtures, kind, name+".yaml"))
	require.NoError(t, err)
	return raw
}

func readFixture[T corev1.Node | TerminationPolicy](t testing.TB, kind, name string) *T {
	t.Helper()
	var object T
	require.NoError(t, yaml.UnmarshalStrict(fixtureText(t, kind, name), &object))
	return &object
}

func requireFixtureCount(t *testing.T, kind string, want int) {
	t.Helper()
	files, err := os.ReadDir(filepath.Join(fixtures, kind))
	require.NoError(t, err)
	require.Len(t, files, want, "every fixture needs its values asserted")
}

func fixtureSettings() Settings {
	return Settings{
		Provider: ProviderAWS, AfterDelete: AfterDeleteShrink, MaxConcurrent: new(intstr.FromString("25%")), WaitForRoom: true,
		Drain: DrainSpec{Deadline: "1h", StuckAfter: "2m", VolumeTimeout: "3m", LoadBalancerDelay: "20s", BarePods: BarePodsBlock, Surge: true},
	}
}

type nodeFixture struct {
	phase        Phase
	state        State
	commit       *Commit
	sealed, held bool
	cause        Cause
}

func nodeFixtures() map[string]nodeFixture {
	const id = "aws:///eu-west-1a/i-0123456789abcdef0"
	at := func(minute int) time.Time { return time.Date(2030, 1, 2, 3, minute, 0, 5e8, time.UTC) }
	request, refusal := Request{By: "admin", At: at(1)}, Refusal{Message: "the instance is protected", RetryAt: at(8)}
	removal := Removal{
		Request: request, DrainStarted: at(2), LeftLoadBalancers: at(3), VolumesSince: at(4),
		Deadline: SeenDeadline{Value: "30m", Seen: at(5)}, MachineSeen: "AWS " + id,
		Changed: Changes{Cordon: true, LoadBalancers: &Prior{}, ScaleDown: &Prior{Value: new("false")}},
	}
	automatic := Removal{Request: Request{At: at(1)}, Automatic: true, BlockedSince: at(2)}
	commit := Commit{Version: 1, At: at(7), Provider: ProviderAWS, ProviderID: id, Replace: true}
	refused, lifted := commit, removal
	refused.Refusal, lifted.Refused, lifted.Refusals = &refusal, refusal, 2
	leaving := func(phase Phase, removal Removal) State {
		return State{Version: 1, Phase: phase, Since: at(6), Removal: &removal, Settings: new(fixtureSettings())}
	}
	const uid = "worker-uid"
	takenOver := Removal{Request: request, LocalVolumes: "data-1,data-2", TakenOverBy: &MachineIdentity{SystemUUID: "second-uuid"}}
	takenOver.Machine = &MachineIdentity{SystemUUID: "first-uuid", MachineID: "first-id"}
	outOfService := Removal{Request: request, Changed: Changes{OutOfService: true}}
	outOfService.Machine = &MachineIdentity{}
	return map[string]nodeFixture{
		"discarded": {state: State{Version: 1, NodeUID: uid, Discarded: true}, cause: CauseState},
		"taken-over": {
			phase: PhaseTerminable, cause: CauseState,
			state: State{Version: 1, NodeUID: uid, Phase: PhaseTerminable, Since: at(6), Removal: &takenOver},
		},
		"out-of-service": {
			phase: PhaseTerminated, commit: &Commit{Version: 1, NodeUID: uid, At: at(7), Provider: ProviderHTTP, Replace: true},
			state: State{Version: 1, NodeUID: uid, Phase: PhaseTerminated, Since: at(6), Removal: &outOfService},
		},

		"in-service":    {state: State{Version: 1, RestUntil: at(9), Settings: new(fixtureSettings())}, held: true},
		"underutilized": {phase: PhaseUnderutilized, state: State{Version: 1, Phase: PhaseUnderutilized, Since: at(6), EmptySince: at(7)}},
		"requested":     {phase: PhaseTerminable, state: State{Version: 1, Request: &request}},
		"terminable":    {phase: PhaseTerminable, state: leaving(PhaseTerminable, automatic), cause: CauseHold},
		"draining":      {phase: PhaseDraining, state: leaving(PhaseDraining, removal)},
		"drained":       {phase: PhaseDrained, state: leaving(PhaseDrained, removal), sealed: true},
		"committed":     {phase: PhaseDrained, state: leaving(PhaseDrained, removal), commit: &commit, sealed: true},
		"refused":       {phase: PhaseDrained, state: leaving(PhaseDrained, removal), commit: &refused, sealed: true, cause: CauseProvider},
		"lifted":        {phase: PhaseDrained, state: leaving(PhaseDrained, lifted), cause: CauseProvider},
		"terminated":    {phase: PhaseTerminated, state: leaving(PhaseTerminated, removal), commit: &commit, sealed: true},
	}
}

func TestNodesOfVersionOneAreStillRead(t *testing.T) {
	requireFixtureCount(t, "nodes", len(nodeFixtures()))
	for name, want := range nodeFixtures() {
		t.Run(name, func(t *testing.T) {
			node := readFixture[corev1.Node](t, "nodes", name)
			state, err := ReadState(node)
			require.NoError(t, err)
			commit, err := ReadCommit(node)
			require.NoError(t, err)
			require.Equal(t, want, nodeFixture{PhaseOf(node), state, commit, Sealed(node), Held(node), BlockedBy(node)})

			// A field that is no longer known would be missing here.
			written := &corev1.Node{}
			written.UID = node.UID
			require.NoError(t, WriteState(written, state))
			require.JSONEq(t, node.Annotations[AnnotationState], written.Annotations[AnnotationState])
			if commit != nil {
				require.NoError(t, WriteCommit(written, commit))
				require.JSONEq(t, node.Annotations[AnnotationCommit], written.Annotations[AnnotationCommit])
			}

			require.NoError(t, Release(node))
			require.Empty(t, node.Labels)
			require.Empty(t, node.Finalizers)
			require.Empty(t, node.Spec.Taints)
			require.False(t, node.Spec.Unschedulable)
			require.Subset(t, map[string]string{AnnotationScaleDownDisabled: "false"}, node.Annotations)
		})
	}
}

func TestPoliciesOfVersionOneAreStillRead(t *testing.T) {
	specs := map[string]TerminationPolicySpec{
		"minimal": {},
		"zeroes": {
			OnDelete: OnDeleteConvert,
			Settings: Settings{
				Provider: ProviderHTTP, AfterDelete: AfterDeleteReplace, MaxConcurrent: new(intstr.FromInt32(0)),
				Drain: DrainSpec{Deadline: "0s", BarePods: BarePodsEvict},
			},
			Underutilized: &UnderutilizedSpec{BelowPercent: new(int32(0)), MinNodes: new(int32(0)), MinNodeAge: "0s", TerminateAfter: "0s"},
		},
		"full": {
			NodeSelector: Selector{
				MatchLabels:      map[string]LabelValue{"pool": "batch"},
				MatchExpressions: []Requirement{{Key: "zone", Operator: "In", Values: []LabelValue{"a", "b"}}},
			},
			Priority: 10, OnDelete: OnDeleteHold, Settings: fixtureSettings(),
			Underutilized: &UnderutilizedSpec{
				BelowPercent: new(int32(30)), CountFinishedPods: true, TerminateAfter: "10m", TerminateEmptyAfter: "1m",
				MinNodeAge: "6m", MinNodes: new(int32(2)), GiveUpAfter: "20m",
				Windows: []Window{{Days: []Day{"Sat", "Sun"}, Start: "22:00", End: "06:00", TimeZone: "Europe/Berlin"}},
			},
		},
	}
	statuses := map[string]TerminationPolicyStatus{
		"full": {ObservedGeneration: 7, Nodes: 20, Underutilized: 5, Terminable: 4, Draining: 3, Drained: 2, Terminated: 1, Blocked: 6},
	}
	requireFixtureCount(t, "policies", len(specs))
	for name, want := range specs {
		t.Run(name, func(t *testing.T) {
			policy := readFixture[TerminationPolicy](t, "policies", name)
			require.Equal(t, GroupVersion.WithKind("TerminationPolicy"), policy.GroupVersionKind())
			require.Equal(t, want, policy.Spec)
			require.Equal(t, statuses[name], policy.Status)

			stored, err := yaml.YAMLToJSON(fixtureText(t, "policies", name))
			require.NoError(t, err)
			written, err := json.Marshal(policy)
			require.NoError(t, err)
			require.JSONEq(t, string(stored), string(written))
		})
	}
}
