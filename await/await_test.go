package await_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/await"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type (
	event = await.Event[*corev1.Node]
	state = await.State[*corev1.Node]
)

var synced = event{Type: await.Synced}

// node always has the same name.
func node(uid types.UID, version string, phase v1alpha1.Phase) *corev1.Node {
	return &corev1.Node{ObjectMeta: metav1.ObjectMeta{
		Name: "worker-1", UID: uid, ResourceVersion: version, Labels: map[string]string{v1alpha1.LabelPhase: string(phase)},
	}}
}

func changed(uid types.UID, phase v1alpha1.Phase) event {
	return event{Type: await.Changed, Object: node(uid, "", phase)}
}

func gone(uid types.UID, phase v1alpha1.Phase) event {
	return event{Type: await.Gone, Object: node(uid, "", phase)}
}

// script emits the events, and then stays open.
func script(events ...event) await.Source[*corev1.Node] {
	return func(ctx context.Context, emit func(event)) error {
		for _, e := range events {
			emit(e)
		}
		<-ctx.Done()
		return ctx.Err()
	}
}

// aMinute passes at once in a synctest bubble, as soon as nothing else can happen.
func aMinute(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	return ctx
}

func TestHowAWaitEnds(t *testing.T) {
	const draining, drained = v1alpha1.PhaseDraining, v1alpha1.PhaseDrained
	deleted, isDrained, none := await.Deleted[*corev1.Node]("a"), await.InPhase("a", drained), await.None[*corev1.Node]()
	ending := func(err error) await.Source[*corev1.Node] {
		return func(context.Context, func(event)) error { return err }
	}
	for name, tc := range map[string]struct {
		source    await.Source[*corev1.Node]
		condition await.Condition[*corev1.Node]
		failure   string
	}{
		"deleted already":              {script(synced), deleted, ""},
		"not deleted until listed":     {script(changed("a", ""), synced), deleted, "deadline exceeded"},
		"deleted, and the name reused": {script(changed("a", ""), synced, changed("b", ""), gone("a", "")), deleted, ""},
		"a phase that did not last":    {script(changed("a", ""), synced, changed("a", drained), changed("a", draining)), isDrained, ""},
		"a phase seen only at the end": {script(changed("a", ""), synced, gone("a", drained)), isDrained, ""},
		"the phase of a namesake":      {script(changed("a", ""), synced, changed("b", drained), gone("a", "")), isDrained, "is gone"},
		"no condition":                 {script(changed("a", ""), synced), none, ""},
		"a source that just ends":      {ending(nil), none, "has ended"},
		"merged, and all synced":       {await.Merge(script(synced), script(changed("a", drained), synced)), isDrained, ""},
		"merged, and one not synced":   {await.Merge(script(synced), script()), none, "deadline exceeded"},
		"merged, and one fails":        {await.Merge(script(synced), ending(errors.New("broken"))), none, "broken"},
		"merged, and one just ends":    {await.Merge(script(synced), ending(nil)), none, "has ended"},
		"nothing to merge":             {await.Merge[*corev1.Node](), deleted, ""},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				if _, err := await.For(aMinute(t), tc.source, tc.condition); tc.failure == "" {
					require.NoError(t, err)
				} else {
					require.ErrorContains(t, err, tc.failure)
				}
			})
		})
	}
}

func TestATimeoutReturnsTheLatestState(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, err := await.Start(t.Context(), script(changed("a", ""), synced, gone("b", ""), changed("b", ""), changed("a", v1alpha1.PhaseDraining)))
		require.NoError(t, err)
		defer w.Stop()
		ctx := aMinute(t)
		<-ctx.Done()

		last, err := w.Until(ctx, await.Deleted[*corev1.Node]("a"))
		require.ErrorIs(t, err, context.DeadlineExceeded)
		require.Equal(t, v1alpha1.PhaseDraining, v1alpha1.PhaseOf(last.Objects["a"]))
		require.Empty(t, last.Gone, "b has come back")
	})
}

func TestASourceThatOutrunsItsObserverDoesNotPutATimeoutOff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var emit func(event)
		w, err := await.Start(t.Context(), func(ctx context.Context, to func(event)) error {
			emit = to
			return script(synced)(ctx, to)
		}, func(event) { emit(changed("a", "")) })
		require.NoError(t, err)
		defer w.Stop()

		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		looks := 0
		_, err = w.Until(ctx, func(state) (bool, error) { looks++; return looks > 100, nil })
		require.ErrorIs(t, err, context.Canceled)
	})
}
