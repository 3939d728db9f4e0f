package e2e

import (
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// interruptedAfter is far longer than an eviction takes.
const interruptedAfter = 4 * time.Second

// ExpireBrokenOffEvictions does early what Kubernetes does after two minutes. An eviction charges the budget and
// then deletes the pod, so if its caller or the API server dies in between, the budget stays charged for a pod that
// is not leaving, and refuses every eviction until then.
func (c *Cluster) ExpireBrokenOffEvictions() {
	c.t.Helper()
	for _, e := range latest[*policyv1.PodDisruptionBudget](c.journal) {
		if e.Gone || e.Object.Namespace != c.Name {
			continue
		}
		for name, charged := range e.Object.Status.DisruptedPods {
			var pod corev1.Pod
			if time.Since(charged.Time) < interruptedAfter ||
				c.Client.Get(c.ctx, client.ObjectKey{Namespace: c.Name, Name: name}, &pod) != nil || pod.DeletionTimestamp != nil {
				continue
			}
			budget := e.Object.DeepCopy()
			delete(budget.Status.DisruptedPods, name)
			if err := c.Client.Status().Update(c.ctx, budget); !apierrors.IsConflict(err) {
				require.NoError(c.t, err)
				c.t.Logf("budget %s was still charged for pod %s, whose eviction was interrupted", budget.Name, name)
			}
		}
	}
}
