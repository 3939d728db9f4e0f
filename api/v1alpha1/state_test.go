package v1alpha1

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestStateSurvivesTheNode(t *testing.T) {
	at := time.Date(2026, 1, 2, 3, 4, 5, 6e6, time.UTC)
	state := State{
		Version: RecordVersion, Phase: PhaseDraining, Since: at,
		Removal: &Removal{Request: Request{By: "admin", At: at}, DrainStarted: at, Changed: Changes{Cordon: true}},
	}
	node := &corev1.Node{}
	require.NoError(t, WriteState(node, state))
	read, err := ReadState(node)
	require.NoError(t, err)
	require.Equal(t, state, read)

	require.NoError(t, WriteState(node, State{}))
	require.Empty(t, node.Annotations)
}

func TestUnreadableStates(t *testing.T) {
	for raw, want := range map[string]string{
		``:                                 "is not a record",
		`null`:                             "has version 0",
		`{"version":2,"phase":7}`:          "has version 2",
		`{"version":1,"phase":7}`:          "is damaged",
		`{"version":1,"phase":"x"}`:        `unknown phase "x"`,
		`{"version":1,"phase":"draining"}`: "does not go with its phase",
	} {
		_, err := ReadState(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{AnnotationState: raw}}})
		require.ErrorContains(t, err, want, raw)
	}
}
