package stories_test

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/e2e"
	"github.com/sundown-dev/sundown/statemachine"
)

const (
	guardNeedsDelete   = "needs permission to delete that node"
	guardOnlyRemoves   = "they may only be removed"
	guardOnlyRequests  = "may only be set to terminable"
	guardTooLate       = "too late to cancel"
	guardLetsItThrough = ""
)

// guardedKey sets a key to a value, and says what someone who may delete the node hears for that.
type guardedKey struct {
	key      string
	set      func(key, value string) e2e.NodeOption
	operator string
}

var guardedKeys = []guardedKey{
	{v1alpha1.LabelPhase, e2e.NodeLabel, guardLetsItThrough},
	{v1alpha1.LabelPolicy, e2e.NodeLabel, guardOnlyRemoves},
	{v1alpha1.LabelBlockedBy, e2e.NodeLabel, guardOnlyRemoves},
	{v1alpha1.LabelSealed, e2e.NodeLabel, guardOnlyRemoves},
	{v1alpha1.LabelReason, e2e.NodeLabel, guardOnlyRemoves},
	{v1alpha1.LabelMachine, e2e.NodeLabel, guardOnlyRemoves},
	{v1alpha1.AnnotationDetail, e2e.NodeAnnotation, guardOnlyRemoves},
	{v1alpha1.AnnotationState, e2e.NodeAnnotation, guardOnlyRemoves},
	{v1alpha1.AnnotationCommit, e2e.NodeAnnotation, guardOnlyRemoves},
	{v1alpha1.AnnotationUnmanaged, e2e.NodeAnnotation, guardLetsItThrough},
	{v1alpha1.AnnotationDeadline, e2e.NodeAnnotation, guardLetsItThrough},
	{v1alpha1.AnnotationUrgent, e2e.NodeAnnotation, guardLetsItThrough},
	{"sundown.dev/discard-local-data", e2e.NodeAnnotation, guardLetsItThrough},
	{v1alpha1.Finalizer, func(key, _ string) e2e.NodeOption { return addsFinalizer(key) }, guardOnlyRemoves},
}

func addsFinalizer(name string) e2e.NodeOption {
	return func(node *corev1.Node) { node.Finalizers = append(node.Finalizers, name) }
}

func dropsKey(key string) e2e.NodeOption {
	return func(node *corev1.Node) {
		delete(node.Labels, key)
		delete(node.Annotations, key)
		node.Finalizers = slices.DeleteFunc(node.Finalizers, func(f string) bool { return f == key })
	}
}

// nodeWrite is one way to turn old into edited, as a dry run.
type nodeWrite func(ctx context.Context, as client.Client, old, edited *corev1.Node) error

var (
	// An apply can remove only what its own manager set, so the removals are tried by these alone.
	removingWrites = map[string]nodeWrite{
		"update": func(ctx context.Context, as client.Client, _, edited *corev1.Node) error {
			return as.Update(ctx, edited, client.DryRunAll)
		},
		"patch": func(ctx context.Context, as client.Client, old, edited *corev1.Node) error {
			return as.Patch(ctx, edited, client.MergeFrom(old), client.DryRunAll)
		},
		"status update": func(ctx context.Context, as client.Client, _, edited *corev1.Node) error {
			return as.Status().Update(ctx, edited, client.DryRunAll)
		},
		"status patch": func(ctx context.Context, as client.Client, old, edited *corev1.Node) error {
			return as.Status().Patch(ctx, edited, client.StrategicMergeFrom(old), client.DryRunAll)
		},
	}
	settingWrites = func() map[string]nodeWrite {
		writes := maps.Clone(removingWrites)
		writes["apply"] = func(ctx context.Context, as client.Client, _, n *corev1.Node) error {
			applied := corev1ac.Node(n.Name).WithLabels(n.Labels).WithAnnotations(n.Annotations).WithFinalizers(n.Finalizers...)
			return as.Apply(ctx, applied, client.FieldOwner("test"), client.ForceOwnership, client.DryRunAll)
		}
		return writes
	}()
)

// assertGuardSays checks that the write passed, or that it was the guard that refused it, and in those words.
func assertGuardSays(t *testing.T, want string, err error, what string) {
	t.Helper()
	if want == guardLetsItThrough {
		assert.NoError(t, err, what)
		return
	}
	assert.True(t, apierrors.IsForbidden(err), "%s: got %v", what, err)
	assert.ErrorContains(t, err, "sundown-guard", what)
	assert.ErrorContains(t, err, want, what)
}

func tryWrites(t *testing.T, writes map[string]nodeWrite, user e2e.User, node *corev1.Node, edit e2e.NodeOption, want, what string) {
	t.Helper()
	old := node.DeepCopy()
	old.ResourceVersion = "" // so that a heartbeat is no conflict
	for way, write := range writes {
		edited := old.DeepCopy()
		edit(edited)
		assertGuardSays(t, want, write(t.Context(), user, old, edited), fmt.Sprintf("%s: %s, by %s", user.Name, what, way))
	}
}

func tryJoin(t *testing.T, user e2e.User, name string, edit e2e.NodeOption, want, what string) {
	t.Helper()
	node := e2e.NodeNamed(name)
	edit(node)
	assertGuardSays(t, want, user.Create(t.Context(), node, client.DryRunAll), fmt.Sprintf("%s: %s, by create", user.Name, what))
}

// stageNode makes the edits as Sundown. They last only while no controller runs.
func stageNode(t *testing.T, c *e2e.Cluster, name string, edits ...e2e.NodeOption) *corev1.Node {
	t.Helper()
	old := e2e.Get(c, e2e.NodeNamed(name))
	node := old.DeepCopy()
	for _, edit := range edits {
		edit(node)
	}
	require.NoError(t, c.AsSundown().Patch(t.Context(), node, client.MergeFrom(old)))
	return e2e.Get(c, node)
}

// checkEveryGuardedKey needs the controller to be stopped.
func checkEveryGuardedKey(t *testing.T, c *e2e.Cluster) {
	t.Helper()
	name, joining := c.UnmanagedNode(), c.Name+"-joining"
	agent, operator := c.User(e2e.MayWriteNodes()), c.User(e2e.MayWriteNodes(), e2e.MayDeleteNodes())
	kubelet, joiningKubelet := c.KubeletOf(name), c.KubeletOf(joining)

	for _, k := range guardedKeys {
		// Only the phase's value matters to the guard.
		set := k.set(k.key, string(v1alpha1.PhaseTerminable))
		tryJoin(t, agent, joining, set, guardNeedsDelete, "set "+k.key)
		tryJoin(t, joiningKubelet, joining, set, guardNeedsDelete, "set "+k.key)
		tryJoin(t, operator, joining, set, k.operator, "set "+k.key)

		forEveryone := func(writes map[string]nodeWrite, node *corev1.Node, edit e2e.NodeOption, forOperator, what string) {
			tryWrites(t, writes, agent, node, edit, guardNeedsDelete, what+k.key)
			tryWrites(t, writes, kubelet, node, edit, guardNeedsDelete, what+k.key)
			tryWrites(t, writes, operator, node, edit, forOperator, what+k.key)
		}
		forEveryone(settingWrites, e2e.Get(c, e2e.NodeNamed(name)), set, k.operator, "set ")

		node := stageNode(t, c, name, k.set(k.key, string(v1alpha1.PhaseUnderutilized)))
		if k.key != v1alpha1.Finalizer {
			forEveryone(settingWrites, node, set, k.operator, "change ")
		}
		forEveryone(removingWrites, node, dropsKey(k.key), guardLetsItThrough, "remove ")
		tryWrites(t, settingWrites, kubelet, node, e2e.NodeLabel("rack", "a"), guardLetsItThrough, "write beside "+k.key)
		stageNode(t, c, name, dropsKey(k.key))
	}
}

// checkEveryPairOfPhases needs the controller to be stopped.
func checkEveryPairOfPhases(t *testing.T, c *e2e.Cluster) {
	t.Helper()
	name, operator := c.UnmanagedNode(), c.User(e2e.MayWriteNodes(), e2e.MayDeleteNodes())
	type edge struct{ from, to v1alpha1.Phase }
	// Not a transition, but a release in an outage must be able to clear any phase.
	byHand := map[edge]bool{{v1alpha1.PhaseTerminated, v1alpha1.PhaseInService}: true}
	for _, tr := range statemachine.Transitions() {
		if slices.Contains([]statemachine.Event{statemachine.Request, statemachine.Cancel, statemachine.Unmark}, tr.Event) {
			byHand[edge{tr.From, tr.To}] = true
		}
	}
	become := func(phase v1alpha1.Phase) e2e.NodeOption {
		if phase == v1alpha1.PhaseInService {
			return dropsKey(v1alpha1.LabelPhase)
		}
		return e2e.NodeLabel(v1alpha1.LabelPhase, string(phase))
	}

	phases := append(v1alpha1.Phases(), v1alpha1.PhaseInService)
	for _, commit := range []e2e.NodeOption{e2e.NodeAnnotation(v1alpha1.AnnotationCommit, "{}"), dropsKey(v1alpha1.AnnotationCommit)} {
		for _, from := range phases {
			node := stageNode(t, c, name, become(from), commit)
			for _, to := range append(slices.Clone(phases), "Terminable") {
				want := guardLetsItThrough
				switch {
				case from == to:
				case !byHand[edge{from, to}]:
					want = guardOnlyRequests
				case to == v1alpha1.PhaseInService && v1alpha1.Committed(node):
					want = guardTooLate
				}
				what := fmt.Sprintf("%s to %s (committed: %t)", from.Describe(), to.Describe(), v1alpha1.Committed(node))
				tryWrites(t, removingWrites, operator, node, become(to), want, what)
			}
			abandon := func(n *corev1.Node) { dropsKey(v1alpha1.LabelPhase)(n); dropsKey(v1alpha1.AnnotationCommit)(n) }
			tryWrites(t, removingWrites, operator, node, abandon, guardLetsItThrough, "abandon when "+from.Describe())
		}
	}
}

func TestTheGuardLeavesOrdinaryWritesAndHoldsAlone(t *testing.T) {
	c := e2e.New(t)
	agent := c.User(e2e.MayWriteNodes())
	managed, bare, joining := c.Node(), c.Node(), c.Name+"-joining"
	e2e.Edit(c, e2e.NodeNamed(bare), func(n *corev1.Node) { delete(n.Labels, e2e.PoolLabel) })
	c.AwaitPolicy(bare, "")
	stripped := e2e.Edit(c, e2e.NodeNamed(bare), func(n *corev1.Node) { n.Labels, n.Annotations = nil, nil })

	for what, edit := range map[string]e2e.NodeOption{
		"nothing":              func(*corev1.Node) {},
		"a cordon":             e2e.Cordoned,
		"a label":              e2e.NodeLabel("rack", "a"),
		"an annotation":        e2e.NodeAnnotation("example.com/note", "a"),
		"another finalizer":    addsFinalizer("example.com/keep"),
		"a pre-drain hold":     e2e.NodeAnnotation(string(v1alpha1.PreDrain)+"backup", ""),
		"a pre-terminate hold": e2e.NodeAnnotation(string(v1alpha1.PreTerminate)+"backup", ""),
		"do-not-disrupt":       e2e.NodeAnnotation(v1alpha1.AnnotationDoNotDisrupt, "true"),
	} {
		tryJoin(t, agent, joining, edit, guardLetsItThrough, what)
		tryJoin(t, c.KubeletOf(joining), joining, edit, guardLetsItThrough, what)
		for _, node := range []*corev1.Node{e2e.Get(c, e2e.NodeNamed(managed)), stripped} {
			tryWrites(t, settingWrites, agent, node, edit, guardLetsItThrough, what)
			tryWrites(t, settingWrites, c.KubeletOf(node.Name), node, edit, guardLetsItThrough, what)
		}
	}
}

func TestAUserWhoMayDeleteOneNodeCanRequestOnlyThatOne(t *testing.T) {
	c := e2e.New(t)
	theirs, other := c.Node(), c.Node()
	user := c.User(e2e.MayWriteNodes(), e2e.MayDeleteNodes(theirs))

	refused := c.Kubectl("--as", user.Name, "label", "node", other, "sundown.dev/phase=terminable")
	require.Contains(t, refused.Stderr, guardNeedsDelete)

	c.MustKubectl("--as", user.Name, "label", "node", theirs, "sundown.dev/phase=terminable")
	c.AwaitGone(theirs)
	require.Empty(t, c.Phases(other))
}
