package aws

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sundown-dev/sundown/provider"
	"github.com/sundown-dev/sundown/provider/aws/awstest"
)

func TestFiveHundredNodesShareAFewCalls(t *testing.T) {
	for _, over := range []time.Duration{0, 30 * time.Second, 40 * time.Second} {
		t.Run(over.String(), func(t *testing.T) {
			simulate(t, func(t *testing.T, w world) {
				fleet := w.fleet(500)
				require.Empty(t, w.callAll(w.Check, fleet, 0))
				require.Empty(t, w.callAll(w.Terminate, fleet, over))
				require.Empty(t, w.callAll(w.Status, fleet, 0))

				t.Logf("%d terminate calls", len(w.Calls(awstest.Terminate)))
				require.LessOrEqual(t, len(w.Calls(awstest.Terminate)), 10)
				require.Zero(t, w.Overruns())
				for _, i := range fleet {
					require.Equal(t, 1, w.Instance(i.ID).Terminations)
				}
			})
		})
	}
}

func TestMoreNodesThanTheBucketHoldsAreNotThrottled(t *testing.T) {
	simulate(t, func(t *testing.T, w world) {
		require.Empty(t, w.callAll(w.Terminate, w.fleet(1200), 0))
		require.Zero(t, w.Overruns())
	})
}

func TestALoneNodeAfterABurstHardlyWaits(t *testing.T) {
	simulate(t, func(t *testing.T, w world) {
		require.Empty(t, w.callAll(w.Terminate, w.fleet(100), 0))
		time.Sleep(15 * time.Second)
		began := time.Now()
		w.requireState(w.Terminate, machineOf(w.Launch()), provider.Terminating)
		require.Equal(t, 3*firstWindow, time.Since(began), "two reads and the call, on the simulated clock")
	})
}

func TestABadInstanceFailsOnlyItsOwnNode(t *testing.T) {
	simulate(t, func(t *testing.T, w world) {
		fleet := w.fleet(40)
		protected, denied, vanished := fleet[3].ID, fleet[20].ID, fleet[31].ID
		w.Edit(protected, func(i *awstest.Instance) { i.Protected = true })
		w.Edit(denied, func(i *awstest.Instance) { i.Denied = true })
		w.Before(awstest.Terminate, func() { w.Edit(vanished, func(i *awstest.Instance) { i.Unlisted = true }) })

		failed := w.callAll(w.Terminate, fleet, 0)
		require.Len(t, failed, 3)
		require.ErrorContains(t, failed[protected], "termination protection")
		require.ErrorContains(t, failed[denied], "IAM")
		require.ErrorContains(t, failed[vanished], "no longer lists")
		for _, i := range fleet {
			require.Equal(t, failed[i.ID] == nil, w.Instance(i.ID).State == awstest.ShuttingDown, i.ID)
		}
	})
}

func TestThrottlingNeverSplitsABatch(t *testing.T) {
	simulate(t, func(t *testing.T, w world) {
		w.Inject(awstest.Describe, awstest.Throttle)
		w.Inject(awstest.Terminate, slices.Repeat([]awstest.Fault{awstest.Throttle}, 3)...)
		began := time.Now()
		require.Empty(t, w.callAll(w.Terminate, w.fleet(30), 0))

		require.Greater(t, time.Since(began), (1+1+2+4)*firstBackoff)
		require.Len(t, w.Calls(awstest.Terminate), 4)
		for _, ids := range w.Calls(awstest.Terminate) {
			require.Len(t, ids, 30)
		}
	})
}

func TestLastingThrottlingIsNamed(t *testing.T) {
	simulate(t, func(_ *testing.T, w world) {
		w.Inject(awstest.Terminate, slices.Repeat([]awstest.Fault{awstest.Throttle}, 20)...)
		w.requireFailure(w.Terminate, machineOf(w.Launch()), "RequestLimitExceeded")
	})
}

func TestACallerThatHasLeftIsDroppedFromItsBatch(t *testing.T) {
	simulate(t, func(t *testing.T, w world) {
		stays, leaves := w.Launch(), w.Launch()
		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(2*firstWindow+firstWindow/2, cancel) // after its two reads
		left := make(chan error)
		go func() {
			_, err := w.Terminate(ctx, machineOf(leaves))
			left <- err
		}()
		w.requireState(w.Terminate, machineOf(stays), provider.Terminating)

		require.ErrorContains(t, <-left, "TerminateInstances: no answer")
		require.Equal(t, [][]string{{stays.ID}}, w.Calls(awstest.Terminate))
	})
}

func TestABatchEndsWithItsOldestMember(t *testing.T) {
	simulate(t, func(t *testing.T, w world) {
		w.Inject(awstest.Terminate, awstest.Hang)
		began := time.Now()
		require.Len(t, w.callAll(w.Terminate, w.fleet(2), firstWindow), 2)
		require.Len(t, w.Calls(awstest.Terminate), 1)
		require.Equal(t, provider.CallTimeout, time.Since(began), "on the simulated clock")
	})
}
