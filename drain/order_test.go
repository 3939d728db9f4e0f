package drain

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// moved names the pods that the pass has a move for.
func moved(pass Pass) []string {
	var names []string
	for _, move := range slices.Concat(pass.Moves, pass.BehindSeal) {
		names = append(names, move.Pod.Name)
	}
	return names
}

func TestALaterWaveWaitsOnlySoLongForAPodThatIsNotStopping(t *testing.T) {
	long, lately := noon.Add(-orderTimeout), noon.Add(-orderTimeout+time.Second)
	for name, c := range map[string]struct {
		pod     corev1.Pod
		started time.Time
		last    Attempt
		waits   bool
	}{
		"not asked yet":              {newPod("p"), long, Attempt{}, true},
		"refused lately":             {newPod("p"), lately, refusedAt(lately), true},
		"refused for long":           {newPod("p"), long, refusedAt(long), false},
		"refused under two leaders":  {newPod("p"), long, refusedAt(noon), false},
		"refused since its own turn": {newPod("p", tolerant), noon.Add(-time.Hour), refusedAt(lately), true},
		"hanging":                    {newPod("p"), long, Attempt{InFlight: true, Since: long, Sent: long}, false},
		"accepted at last":           {newPod("p"), long, Attempt{Since: long, Sent: noon, Outcome: Accepted}, true},
		"protected lately":           {newPod("p", doNotDisrupt), lately, Attempt{}, true},
		"protected for long":         {newPod("p", doNotDisrupt), long, Attempt{}, false},
		"stopping":                   {newPod("p", deleted(time.Hour, 7200)), long, refusedAt(long), true},
		"long past its grace":        {newPod("p", deleted(time.Minute, 30)), long, Attempt{}, false},
	} {
		s := snapshotOf(c.pod, newPod("dns", systemCritical), newPod("own", ours))
		pass := NewPlan(noon, s, Progress{Started: c.started}).Next(evictionOf(c.last))
		assert.Equal(t, !c.waits, slices.Contains(moved(pass), "dns"), name)
		assert.NotContains(t, moved(pass), "own", name)
		if c.started.Equal(lately) {
			assert.Equal(t, noon.Add(time.Second), pass.WakeAt, name)
		}
	}
}

// planOfSurge has pod p, which surges, and a critical pod.
func planOfSurge() Plan {
	s := snapshotOf(newPod("p"), newPod("dns", systemCritical))
	s.Settings.Surge = true
	s.Deployments = map[types.UID]*appsv1.Deployment{"p": {Spec: appsv1.DeploymentSpec{Strategy: appsv1.DeploymentStrategy{
		Type:          appsv1.RollingUpdateDeploymentStrategyType,
		RollingUpdate: &appsv1.RollingUpdateDeployment{MaxSurge: new(intstr.FromInt32(1)), MaxUnavailable: new(intstr.FromInt32(0))},
	}}}}
	return NewPlan(noon, s, Progress{Removal: "n@1", Started: noon.Add(-time.Hour)})
}

func TestALaterWaveWaitsOnlySoLongForASurge(t *testing.T) {
	plan := planOfSurge()
	rolled := func(ago time.Duration) Attempts {
		return Attempts{{ActionRoll, "p"}: {Since: noon.Add(-ago), Outcome: Accepted, Generation: 1}}
	}

	assert.Equal(t, []string{"p"}, moved(plan.Next(nil)))
	assert.Empty(t, moved(plan.Next(rolled(time.Second))))
	assert.Equal(t, []string{"dns"}, moved(plan.Next(rolled(orderTimeout))))
}

func TestOnlySundownWaitsOnANodeThatIsNotReady(t *testing.T) {
	s := snapshotOf(newPod("stopping", deleted(0, 30)), newPod("tolerant", tolerant), newPod("dns", systemCritical), newPod("own", ours))
	s.Node = &corev1.Node{}

	assert.ElementsMatch(t, []string{"tolerant", "dns"}, moved(NewPlan(noon, s, Progress{Started: noon}).Next(nil)))
}
