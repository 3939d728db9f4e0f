package e2e

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/e2e/promises"
	"github.com/sundown-dev/sundown/provider/httpapi"
)

// Record returns what has happened to the test's nodes, pods and workloads so far. Its objects are shared: do not change them.
func (c *Cluster) Record() promises.Record {
	c.t.Helper()
	var record promises.Record
	nodes := map[string]bool{}
	for _, e := range latest[*corev1.Node](c.journal) {
		if name := e.Object.Name; c.owns(name) || e.Object.Labels[PoolLabel] == c.Name {
			nodes[name] = true
			record.Nodes = append(record.Nodes, promises.Node{Name: name, History: recorded(c, e.Object), Machine: c.Machine(name).Log().recorded()})
		}
	}
	for _, e := range latest[*corev1.Pod](c.journal) {
		if e.Object.Namespace == c.Name || nodes[e.Object.Spec.NodeName] {
			record.Pods = append(record.Pods, recorded(c, e.Object))
		}
	}
	record.Workloads = slices.Concat(workloads[*appsv1.Deployment](c), workloads[*appsv1.ReplicaSet](c),
		workloads[*appsv1.StatefulSet](c), workloads[*batchv1.Job](c))
	requests, err := c.env.cluster.Requests()
	require.NoError(c.t, err)
	others, err := c.env.cluster.Others()
	require.NoError(c.t, err)
	record.Requests, record.Others = requests, &others
	return record
}

// workloads returns the histories of the test's objects of one kind.
func workloads[T client.Object](c *Cluster) (histories []promises.History[client.Object]) {
	for _, e := range latest[T](c.journal) {
		if e.Object.GetNamespace() == c.Name {
			histories = append(histories, recorded[client.Object](c, e.Object))
		}
	}
	return histories
}

func recorded[T client.Object](c *Cluster, obj T) (history promises.History[T]) {
	events, _ := c.journal.read(keyOf(obj))
	for _, e := range events {
		history = append(history, promises.State[T]{Object: typed[T](e).Object, Revision: c.revision(e.Object), Gone: e.Gone, Seen: e.At})
	}
	return history
}

func (l MachineLog) recorded() promises.Machine {
	machine := promises.Machine{Accepted: l.Accepted, Went: l.Went}
	for _, call := range l.Calls {
		machine.Calls = append(machine.Calls, promises.Call{
			At: call.At, UID: call.UID, Terminate: call.Path == httpapi.PathTerminate, Live: call.Live, LivePods: call.LivePods,
		})
	}
	return machine
}

func (c *Cluster) violations() []promises.Violation {
	c.t.Helper()
	found, err := promises.Check(c.Record())
	require.NoError(c.t, err)
	return found
}

// checkPromises ends every test. A real violation stays in the record, and one that a trailing watch or log only
// suggests goes away, so it waits for there to be none. Only the local cluster has an audit log.
func (c *Cluster) checkPromises() {
	if c.env == nil || c.breaksPromises || c.ctx.Err() != nil {
		return
	}
	c.Poll("the record shows that Sundown kept its promises", func() error {
		var errs []error
		for _, violation := range c.violations() {
			errs = append(errs, violation)
		}
		return errors.Join(errs...)
	})
}

// Impostor returns a client with the controller's own token. Unlike with [Cluster.AsSundown], what it does is in
// the audit log and counts as Sundown's, so the promises are not checked when this test ends.
func (c *Cluster) Impostor() client.Client {
	c.t.Helper()
	c.breaksPromises = true
	kubeconfig, err := c.env.cluster.KubeconfigFor(c.ctx, v1alpha1.DefaultNamespace, v1alpha1.ServiceAccount)
	require.NoError(c.t, err)
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	require.NoError(c.t, err)
	impostor, err := client.New(config, client.Options{Scheme: c.Client.Scheme(), Mapper: c.Client.RESTMapper()})
	require.NoError(c.t, err)
	return impostor
}

// AwaitViolation waits until the checker finds the promise broken for that object, with that in its evidence.
func (c *Cluster) AwaitViolation(promise promises.Promise, object, evidence string) {
	c.t.Helper()
	c.Poll(fmt.Sprintf("the checker says of %s: %s", object, evidence), func() error {
		found := c.violations()
		if slices.ContainsFunc(found, func(v promises.Violation) bool {
			return v.Promise == promise && v.Object == object && strings.Contains(v.Evidence, evidence)
		}) {
			return nil
		}
		return fmt.Errorf("it found %v", found)
	})
}
