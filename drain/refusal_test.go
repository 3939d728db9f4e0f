package drain

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/sundown-dev/sundown/api/v1alpha1"
)

func TestAnEvictionThatGetsNowhereBecomesABlocker(t *testing.T) {
	later := noon.Add(time.Hour)
	for message, last := range map[string]Attempt{
		"has not answered its eviction":            {InFlight: true, Since: noon, Queued: noon, Sent: noon},
		"waits behind those of other pods":         {InFlight: true, Since: noon, Queued: noon},
		"and the webhooks: too many requests":      {Since: noon, Queued: noon, Sent: noon, Message: "too many requests", RetryAt: later},
		"accepted, but the pod is not terminating": {Since: noon, Queued: noon, Sent: noon, Outcome: Accepted, RetryAt: later},
	} {
		// The clock moves only as the pass asks, since no event comes.
		now, pass := noon, Pass{WakeAt: noon}
		for len(pass.Blockers) == 0 && !pass.WakeAt.IsZero() && now.Before(later) {
			now = pass.WakeAt
			pass = NewPlan(now, snapshotOf(newPod("p")), Progress{Started: noon}).Next(evictionOf(last))
		}
		assert.WithinRange(t, now, noon.Add(slowAfter), noon.Add(backlogAfter), message)
		if assert.Len(t, pass.Blockers, 1, message) {
			assert.Equal(t, v1alpha1.CauseEviction, pass.Blockers[0].Cause)
			assert.Contains(t, pass.Blockers[0].Message, message)
		}
	}
}

func TestADeleteThatHangsBecomesABlocker(t *testing.T) {
	deadline := noon.Add(-time.Minute)
	attempts := Attempts{{ActionDelete, "p"}: {InFlight: true, Sent: noon.Add(-slowAfter), Deadline: deadline}}

	pass := NewPlan(noon, snapshotOf(newPod("p")), Progress{Started: deadline, Deadline: deadline}).Next(attempts)

	if assert.Len(t, pass.Blockers, 1) {
		assert.Contains(t, pass.Blockers[0].Message, "has not answered its deletion")
	}
}

func TestARollThatHangsBecomesABlocker(t *testing.T) {
	pass := planOfSurge().Next(Attempts{{ActionRoll, "p"}: {InFlight: true, Since: noon.Add(-slowAfter), Sent: noon.Add(-slowAfter)}})

	if assert.Len(t, pass.Blockers, 1) {
		assert.Equal(t, v1alpha1.CauseSurge, pass.Blockers[0].Cause)
		assert.Contains(t, pass.Blockers[0].Message, "has not answered its Deployment's update")
	}
}
