package stories_test

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/e2e"
)

// Nodes leave in waves, and each wave loses its leader. The defaults are the short form; `make soak` sets the long
// one. A seed fixes the choices, though not how they interleave with the cluster.
func TestSoak(t *testing.T) {
	seed, size, kills := soakSetting(t, "SOAK_SEED", 1, 0), soakSetting(t, "SOAK_NODES", 12, 1), soakSetting(t, "SOAK_KILLS", 3, 1)
	freezes, restarts := soakSetting(t, "SOAK_FREEZES", 0, 0), soakSetting(t, "SOAK_RESTARTS", 0, 0)
	require.GreaterOrEqual(t, size, kills, "SOAK_NODES must be at least SOAK_KILLS, since each kill has its own wave")
	require.LessOrEqual(t, max(freezes, restarts), kills, "SOAK_FREEZES and SOAK_RESTARTS must be at most SOAK_KILLS")

	// A wave's troubled nodes keep their slots, so there have to be more slots than that.
	c := e2e.Exclusive(t, e2e.Terminating, pacedAt(strconv.Itoa(size/kills+2)))
	s := &soak{ExclusiveCluster: c, t: t, random: rand.New(rand.NewPCG(uint64(seed), 0))}
	nodes, deployments := s.populate(size)
	frozenIn, restartedIn := s.random.Perm(kills)[:freezes], s.random.Perm(kills)[:restarts]

	for i := range kills {
		c.KeepReplicas(2)
		wave := nodes[i*size/kills : (i+1)*size/kills]
		s.startWave(wave)
		if slices.Contains(restartedIn, i) {
			c.RestartAPIServer()
			c.KeepReplicas(2)
		}
		if slices.Contains(frozenIn, i) {
			// What the frozen leader remembers is as wrong as it can be made.
			c.FreezeLeader(s.cancelDoubted)
			c.KeepReplicas(2)
		}
		s.cancelDoubted()
		c.KillLeader()
		t.Logf("wave %d of %d: %d cancels so far, and %d that came too late", i+1, kills, s.cancels, s.tooLate)
	}
	c.KeepReplicas(2)
	s.catchUp()

	s.requireGone(slices.DeleteFunc(slices.Clone(nodes), func(node string) bool { return slices.Contains(s.spared, node) }))
	s.requireSparedAsTheyWere()
	for _, node := range s.spared {
		s.request(node)
	}
	s.requireGone(nodes)
	require.Empty(t, s.mending, "these never met their provider's fault")
	for _, deployment := range deployments {
		c.AwaitReplicas(deployment)
	}
	t.Logf("seed %d: %d nodes left, %d of them only at the end, through %d kills, %d freezes, %d restarts, %d provider faults and %d cancels",
		seed, size, len(s.spared), kills, freezes, restarts, s.faults, s.cancels)
}

func soakSetting(t *testing.T, name string, fallback, least int) int {
	t.Helper()
	value, err := strconv.Atoi(cmp.Or(os.Getenv(name), strconv.Itoa(fallback)))
	require.NoError(t, err, "%s must be a whole number", name)
	require.GreaterOrEqual(t, value, least, "%s is too small", name)
	return value
}

type soak struct {
	*e2e.ExclusiveCluster
	t      *testing.T
	random *rand.Rand

	// doubted nodes are about to be cancelled, postponed ones are to be deleted again, and spared ones only at the end.
	doubted, postponed, spared []string
	// troubled nodes have a provider that misbehaves. After their wave they are mended, once they have met the fault.
	troubled, mending        []string
	faults, cancels, tooLate int
}

// populate adds the nodes that are to leave, each with a pod that is slow to stop, and as many replicas under budgets.
func (s *soak) populate(size int) (nodes []string, deployments []*appsv1.Deployment) {
	const replicas, nodesPerRefuge = 4, 20
	for range size {
		node := s.Node()
		e2e.Create(s.Cluster, s.NewPod(node, e2e.StopsAfter(time.Duration(s.random.IntN(1000))*time.Millisecond)))
		nodes = append(nodes, node)
	}
	for range max(size/replicas, 1) {
		deployment := s.Deployment(replicas)
		s.Budget(deployment, e2e.MaxUnavailable(1))
		deployments = append(deployments, deployment)
	}
	for range size/nodesPerRefuge + 1 {
		s.Node()
	}
	return nodes, deployments
}

// startWave deletes the nodes, and returns when the first, which is left in peace, has come a random part of the way.
func (s *soak) startWave(wave []string) {
	s.catchUp()
	for _, node := range wave[1:] {
		// Each wave of three or more has a fault and a cancel for certain. The other cancels race the commit.
		if node == wave[1] || s.random.IntN(3) == 0 {
			s.trouble(node)
		}
		if certain := node != wave[1] && node == wave[len(wave)-1]; certain {
			require.NoError(s.t, s.patch(node, `{"metadata":{"annotations":{%q:""}}}`, logsHold))
			s.doubted = append(s.doubted, node)
		} else if s.random.IntN(3) == 0 {
			s.doubted = append(s.doubted, node)
		}
	}
	for _, node := range wave {
		s.request(node)
	}
	milestones := []func(*corev1.Node) bool{func(n *corev1.Node) bool { return n.Spec.Unschedulable }, v1alpha1.Sealed, v1alpha1.Committed}
	reached := milestones[s.random.IntN(len(milestones))]
	s.await(wave[0], "is under way", func(e e2e.Event[*corev1.Node]) bool { return e.Gone || reached(e.Object) })
}

// await is [e2e.Await] that keeps the budgets and the provider moving meanwhile.
func (s *soak) await(node, step string, done func(e2e.Event[*corev1.Node]) bool) {
	s.Poll("node "+node+" "+step, func() error {
		if slices.ContainsFunc(e2e.History(s.Cluster, e2e.NodeNamed(node)), done) {
			return nil
		}
		s.ExpireBrokenOffEvictions()
		s.endFaults()
		return errors.New("not yet")
	})
}

func (s *soak) trouble(node string) {
	machine, broken := s.Machine(node), e2e.Fails(http.StatusInternalServerError, "out of order")
	faults := []func(){
		func() { machine.OnTerminate(e2e.Hangs()) },
		func() { machine.OnTerminate(broken) },
		func() { machine.OnTerminate(e2e.LosesReply()) },
		func() { machine.OnTerminate(e2e.Lingers()) },
		func() { machine.OnStatus(e2e.Hangs()) },
		func() { machine.OnStatus(broken) },
	}
	faults[s.random.IntN(len(faults))]()
	s.troubled = append(s.troubled, node)
}

// catchUp deletes the postponed nodes again, and ends the last wave's troubles.
func (s *soak) catchUp() {
	for _, node := range s.postponed {
		s.requireUntouched(node)
		s.request(node)
	}
	s.postponed, s.troubled, s.mending = nil, nil, append(s.mending, s.troubled...)
	s.endFaults()
}

func (s *soak) endFaults() {
	s.mending = slices.DeleteFunc(s.mending, func(node string) bool {
		machine := s.Machine(node)
		if machine.Log().Faults == 0 {
			return false
		}
		s.faults++
		machine.OnStatus(e2e.Obeys())
		machine.OnTerminate(e2e.Obeys())
		if !machine.Log().Accepted.IsZero() {
			machine.Vanish()
		}
		return true
	})
}

// request tries again, as a user would, when the delete meets a replica that has just died.
func (s *soak) request(node string) {
	s.Poll("the delete of "+node+" is converted", func() error {
		err := s.Client.Delete(s.t.Context(), e2e.NodeNamed(node))
		if err == nil || apierrors.IsNotFound(err) || apierrors.ReasonForError(err) == v1alpha1.ReasonTerminationStarted {
			return nil // if it was not, requireGone finds the machine running
		}
		return err
	})
}

func (s *soak) cancelDoubted() {
	for _, node := range s.doubted {
		fate := s.random.IntN(4)
		err := s.patch(node, `{"metadata":{"labels":{%q:null},"annotations":{%q:null}}}`, v1alpha1.LabelPhase, logsHold)
		if err != nil {
			s.requireCommitted(node, err)
			s.tooLate++
			continue
		}
		s.cancels++
		switch fate {
		case 0:
			s.spared = append(s.spared, node)
		case 1:
			s.requireUntouched(node)
			s.request(node) // likely before the cancel has been acted on
		default:
			s.postponed = append(s.postponed, node)
		}
	}
	s.doubted = nil
}

func (s *soak) patch(node, format string, keys ...any) error {
	return s.Client.Patch(s.t.Context(), e2e.NodeNamed(node), client.RawPatch(types.MergePatchType, fmt.Appendf(nil, format, keys...)))
}

// requireCommitted holds that the commit is the only reason for a cancel to fail.
func (s *soak) requireCommitted(node string, cancelErr error) {
	live := e2e.NodeNamed(node)
	if err := s.Client.Get(s.t.Context(), client.ObjectKeyFromObject(live), live); !apierrors.IsNotFound(err) {
		require.NoError(s.t, err)
		require.True(s.t, v1alpha1.Committed(live), "the cancel of %s failed before its commit: %v", node, cancelErr)
	}
}

func (s *soak) requireUntouched(node string) {
	require.Empty(s.t, s.Machine(node).Log().Terminates(), "the machine of %s was to be terminated, though its cancel was accepted", node)
}

func (s *soak) requireGone(nodes []string) {
	for _, node := range nodes {
		s.await(node, "is gone", func(e e2e.Event[*corev1.Node]) bool { return e.Gone })
		require.NotZero(s.t, s.Machine(node).Log().Went, "the machine of %s was leaked", node)
	}
	var pods corev1.PodList
	require.NoError(s.t, s.Client.List(s.t.Context(), &pods, client.InNamespace(s.Name)))
	for _, pod := range pods.Items {
		if pod.Status.Phase == corev1.PodPending || pod.Status.Phase == corev1.PodRunning {
			require.NotContains(s.t, nodes, pod.Spec.NodeName, "pod %s outlived its node", pod.Name)
		}
	}
}

func (s *soak) requireSparedAsTheyWere() {
	for _, name := range s.spared {
		s.Poll(name+" is as it was", func() error {
			node := e2e.Get(s.Cluster, e2e.NodeNamed(name))
			if v1alpha1.PhaseOf(node) != "" || node.Annotations[v1alpha1.AnnotationState] != "" ||
				node.Spec.Unschedulable || v1alpha1.Sealed(node) || !v1alpha1.InLoadBalancers(node) {
				return fmt.Errorf("labels %v, annotations %v, unschedulable %t", node.Labels, node.Annotations, node.Spec.Unschedulable)
			}
			return nil
		})
		s.requireUntouched(name)
	}
}
