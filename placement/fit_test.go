package placement_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/placement"
)

type (
	nodes = []corev1.Node
	pods  = []corev1.Pod
)

// story asks whether node n can go. If not, want is part of the first misfit's "pod: reason".
type story struct {
	nodes nodes
	pods  pods
	want  string
}

func check(t *testing.T, stories map[string]story) {
	t.Helper()
	for name, s := range stories {
		misfits := placement.NewModel(placement.Cluster{Nodes: s.nodes, Pods: s.pods}).Fit("n", true)
		if s.want == "" {
			assert.Empty(t, misfits, name)
		} else if assert.NotEmpty(t, misfits, name) {
			assert.Contains(t, misfits[0].Pod+": "+misfits[0].Reason, s.want, name)
		}
	}
}

func two(opts ...nodeOption) nodes { return nodes{node("n"), node("a", opts...)} }
func three() nodes                 { return append(two(), node("b")) }

func TestOnlyNodesInServiceTakePods(t *testing.T) {
	web, none := pods{pod("web", "n", "cpu=1")}, "shop/web: no other node is in service"
	check(t, map[string]story{
		"in service":    {two(), web, ""},
		"underutilized": {two(phase(v1alpha1.PhaseUnderutilized)), web, ""},
		"terminable":    {two(phase(v1alpha1.PhaseTerminable)), web, none},
		"draining":      {two(phase(v1alpha1.PhaseDraining)), web, none},
		"cordoned":      {two(func(n *corev1.Node) { n.Spec.Unschedulable = true }), web, none},
		"not Ready":     {two(func(n *corev1.Node) { n.Status.Conditions = nil }), web, none},
		"being deleted": {two(func(n *corev1.Node) { n.DeletionTimestamp = new(metav1.Now()) }), web, none},
		"autoscaled":    {two(tainted("ToBeDeletedByClusterAutoscaler", corev1.TaintEffectNoSchedule)), web, none},
		"nothing moves": {nodes{node("n")}, pods{pod("d", "n", "cpu=1", daemon), pod("job", "n", "cpu=1", finished)}, ""},
	})
}

func TestPodsNeedRoom(t *testing.T) {
	web := pod("web", "n", "cpu=3")
	crowd := pods{pod("big-1", "n", "cpu=5"), pod("big-2", "n", "cpu=5")}
	for i := range 20 {
		crowd = append(crowd, pod(fmt.Sprint("small-", i), "n", "cpu=100m"))
	}
	check(t, map[string]story{
		"exactly":                  {two(), pods{web, pod("x", "a", "cpu=5")}, ""},
		"not quite":                {two(), pods{web, pod("x", "a", "cpu=5001m")}, "free cpu"},
		"daemons use room":         {two(), pods{web, pod("x", "a", "cpu=6", daemon)}, "free cpu"},
		"terminating pods use it":  {two(), pods{web, pod("x", "a", "cpu=6", terminating)}, "free cpu"},
		"finished pods do not":     {two(), pods{web, pod("x", "a", "cpu=6", finished)}, ""},
		"memory":                   {two(has("memory=1Gi")), pods{pod("web", "n", "memory=2Gi")}, "free memory"},
		"storage":                  {two(), pods{pod("web", "n", "ephemeral-storage=1Ti")}, "free ephemeral-storage"},
		"extended":                 {two(), pods{pod("web", "n", gpu+"=1")}, "free " + gpu},
		"pod count":                {two(has("pods=1")), pods{web, pod("x", "a", "")}, "limit of pods"},
		"each fits, but not both":  {two(has("cpu=5")), pods{web, pod("x", "n", "cpu=3")}, "take its place"},
		"a node for each":          {three(), pods{pod("x", "n", "cpu=7"), pod("y", "n", "cpu=7")}, ""},
		"only one packing works":   {three(), pods{pod("big", "n", "cpu=8"), pod("x", "n", "cpu=1"), pod("y", "n", "cpu=1")}, "shop/big: other pods"},
		"two large and many small": {three(), crowd, ""},
	})
}

func TestPodsNeedANodeThatAdmitsThem(t *testing.T) {
	tolerant := func(p *corev1.Pod) { p.Spec.Tolerations = []corev1.Toleration{{Key: "gpu", Operator: "Exists"}} }
	zoned := func(p *corev1.Pod) {
		p.Spec.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: inZone("z")}}
	}
	http := port(80, "", "")
	check(t, map[string]story{
		"selected":         {two(zone("z")), pods{pod("web", "n", "", selects(zoneKey, "z"))}, ""},
		"not selected":     {two(), pods{pod("web", "n", "", selects(zoneKey, "z"))}, "node selector"},
		"affinity":         {two(zone("z")), pods{pod("web", "n", "", zoned)}, ""},
		"no affinity":      {two(zone("y")), pods{pod("web", "n", "", zoned)}, "node affinity"},
		"tainted":          {two(tainted("gpu", "NoExecute")), pods{pod("web", "n", "")}, "tolerations"},
		"tolerated":        {two(tainted("gpu", "NoSchedule")), pods{pod("web", "n", "", tolerant)}, ""},
		"a preference":     {two(tainted("gpu", "PreferNoSchedule")), pods{pod("web", "n", "")}, ""},
		"port taken":       {two(), pods{pod("web", "n", "", http), pod("x", "a", "", port(80, "10.0.0.1", "TCP"))}, "host port"},
		"another port":     {two(), pods{pod("web", "n", "", http), pod("x", "a", "", port(443, "", ""))}, ""},
		"another protocol": {two(), pods{pod("web", "n", "", http), pod("x", "a", "", port(80, "", "UDP"))}, ""},
		"another address":  {two(), pods{pod("web", "n", "", port(80, "10.0.0.2", "")), pod("x", "a", "", port(80, "10.0.0.1", ""))}, ""},
		"port contested":   {two(), pods{pod("web", "n", "", http), pod("x", "", "", http)}, "take its place"},
		"another scheduler": {
			two(), pods{pod("web", "n", "", func(p *corev1.Pod) { p.Spec.SchedulerName = "batch" })}, `scheduler "batch"`,
		},
		"resource claims": {
			two(), pods{pod("web", "n", "", func(p *corev1.Pod) { p.Spec.ResourceClaims = make([]corev1.PodResourceClaim, 1) })}, "resource claims",
		},
	})
}

func inZone(name string) *corev1.NodeSelector {
	return &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
		MatchExpressions: []corev1.NodeSelectorRequirement{{Key: zoneKey, Operator: "In", Values: []string{name}}},
	}}}
}

func TestPodsFollowTheirVolumes(t *testing.T) {
	db := pod("db", "n", "")
	db.Spec.Volumes = []corev1.Volume{{VolumeSource: corev1.VolumeSource{
		PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: "data"},
	}}}
	fit := func(otherZone, boundTo string) []placement.Misfit {
		cluster, err := placement.Read(t.Context(), fake.NewClientBuilder().WithObjects(
			new(node("n", zone("z"))), new(node("a", zone(otherZone))), db.DeepCopy(),
			&corev1.PersistentVolumeClaim{
				ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "data"}, Spec: corev1.PersistentVolumeClaimSpec{VolumeName: boundTo},
			},
			&corev1.PersistentVolume{
				ObjectMeta: metav1.ObjectMeta{Name: "disk"},
				Spec:       corev1.PersistentVolumeSpec{NodeAffinity: &corev1.VolumeNodeAffinity{Required: inZone("z")}},
			},
		).Build())
		require.NoError(t, err)
		return placement.NewModel(cluster).Fit("n", true)
	}
	assert.Empty(t, fit("z", "disk"))
	assert.Equal(t, []placement.Misfit{{Pod: "shop/db", Reason: "no other node that suits it can reach its volumes"}}, fit("y", "disk"))
	assert.Contains(t, fmt.Sprint(fit("z", "")), "claim shop/data is not bound")
}

func TestPodAffinityAndAntiAffinity(t *testing.T) {
	zones := nodes{node("n", zone("x")), node("a", zone("y")), node("b", zone("y"))}
	everywhere, somewhere := &metav1.LabelSelector{}, appIs("any")
	apart := avoids("web", zoneKey)
	check(t, map[string]story{
		"it avoids another":    {two(), pods{pod("web", "n", "", avoids("db", hostKey)), pod("db", "a", "")}, "anti-affinity"},
		"another avoids it":    {two(), pods{pod("web", "n", ""), pod("db", "a", "", avoids("web", hostKey))}, "anti-affinity"},
		"in another namespace": {two(), pods{pod("web", "n", "", avoids("db", hostKey)), pod("db", "a", "", elsewhere)}, ""},
		"maybe in that one":    {two(), pods{pod("web", "n", "", avoids("db", hostKey, somewhere)), pod("db", "a", "", elsewhere)}, "anti-affinity"},
		"a free host":          {zones, pods{pod("web-1", "n", "", avoids("web", hostKey)), pod("web-2", "a", "")}, ""},
		"no free zone":         {zones, pods{pod("web-1", "n", "", apart), pod("web-2", "a", "")}, "anti-affinity"},
		"its own zone":         {append(two(zone("y")), node("b", zone("x"))), pods{pod("web-1", "n", "", apart), pod("web-2", "a", "")}, ""},
		"two want one zone":    {zones, pods{pod("web-1", "n", "", apart), pod("web-2", "", "", apart)}, "anti-affinity with other pods"},
		"its friend stays":     {two(), pods{pod("web", "n", "", joins("db", hostKey)), pod("db", "a", "")}, ""},
		"a friend in the zone": {zones, pods{pod("web", "n", "cpu=1", joins("db", zoneKey)), pod("db", "a", "cpu=8")}, ""},
		"its friend moves":     {two(), pods{pod("web", "n", "", joins("db", hostKey)), pod("db", "n", "")}, "pod affinity"},
		"its friend ends":      {two(), pods{pod("web", "n", "", joins("db", hostKey)), pod("db", "a", "", terminating)}, "pod affinity"},
		"the only of its kind": {two(), pods{pod("web", "n", "", joins("web", hostKey))}, ""},
		"a friend anywhere":    {two(), pods{pod("web", "n", "", joins("db", hostKey, everywhere)), pod("db", "a", "", elsewhere)}, ""},
		"maybe a friend":       {two(), pods{pod("web", "n", "", joins("db", hostKey, somewhere)), pod("db", "a", "")}, "namespaceSelector"},
	})
}

func TestTopologySpread(t *testing.T) {
	type constraint = corev1.TopologySpreadConstraint
	web := func(opt podOption, hosts ...string) (all pods) {
		for i, host := range hosts {
			all = append(all, pod(fmt.Sprint("web-", i), host, "cpu=1", opt))
		}
		return all
	}
	zones := nodes{node("n", zone("x")), node("a", zone("x")), node("b", zone("y"))}
	honour := func(c *constraint) { c.NodeTaintsPolicy = new(corev1.NodeInclusionPolicyHonor) }
	byVersion := web(spreads(hostKey, 1, func(c *constraint) { c.MatchLabelKeys = []string{"version"} }), "n", "a")
	byVersion[0].Labels["version"] = "2"
	check(t, map[string]story{
		"the cordoned node is a domain": {two(), web(spreads(hostKey, 1), "n", "a"), "spread"},
		"unless taints are honoured":    {two(), web(spreads(hostKey, 1, honour), "n", "a"), ""},
		"too few domains":               {two(), web(spreads(hostKey, 1, honour, func(c *constraint) { c.MinDomains = new(int32(2)) }), "n", "a"), "spread"},
		"a wider skew":                  {two(), web(spreads(hostKey, 2), "n", "a"), ""},
		"too narrow for both":           {two(), web(spreads(hostKey, 2), "n", "n", "a"), "spread"},
		"a preference":                  {two(), web(spreads(hostKey, 1, func(c *constraint) { c.WhenUnsatisfiable = "ScheduleAnyway" }), "n", "a"), ""},
		"another version":               {two(), byVersion, ""},
		"every zone keeps a node":       {zones, web(spreads(zoneKey, 1), "n", "n", "n", "b", "b", "b"), ""},
		"its own zone is full":          {zones, append(web(spreads(zoneKey, 1), "n", "b"), pod("x", "a", "cpu=8")), "spread"},
		"a node with no zone":           {nodes{node("n", zone("x")), node("a")}, web(spreads(zoneKey, 1), "n"), "spread"},
	})
}

func TestPendingAndDisplacedPodsAreChargedFirst(t *testing.T) {
	web := pod("web", "n", "cpu=3")
	draining := append(two(), node("old", phase(v1alpha1.PhaseDraining)))
	gated := func(p *corev1.Pod) { p.Spec.SchedulingGates = make([]corev1.PodSchedulingGate, 1) }
	away := selects(zoneKey, "z")
	check(t, map[string]story{
		"pending":                {two(), pods{web, pod("x", "", "cpu=6")}, "take its place"},
		"displaced":              {draining, pods{web, pod("x", "old", "cpu=6")}, "take its place"},
		"not yet replaced":       {draining, pods{web, pod("x", "old", "cpu=6", terminating)}, "take its place"},
		"room for all":           {draining, pods{web, pod("x", "old", "cpu=5"), pod("d", "old", "cpu=1", daemon)}, ""},
		"gated":                  {two(), pods{web, pod("x", "", "cpu=6", gated)}, ""},
		"fits nowhere anyway":    {two(), pods{web, pod("x", "", "cpu=9")}, ""},
		"needs the empty node":   {two(has("cpu=1")), pods{pod("x", "", "cpu=6")}, "shop/x: it needs a node too"},
		"needs the queued node":  {nodes{node("n", phase(v1alpha1.PhaseTerminable))}, pods{pod("x", "", "cpu=6")}, "shop/x: it needs a node too"},
		"the node's own daemon":  {two(), pods{pod("d", "", "", daemon, selects(hostKey, "n"))}, ""},
		"crowded out of its own": {append(three(), node("c", zone("z"))), pods{web, pod("x", "", "cpu=6", away)}, "shop/x: it needs a node too"},
		"a crowd in another pool": {
			append(two(), node("c", zone("z"))),
			pods{pod("web", "n", "cpu=3", selects(hostKey, "a")), pod("x", "", "cpu=6", away), pod("y", "", "cpu=6", away)}, "",
		},
	})

	model := placement.NewModel(placement.Cluster{
		Nodes: append(two(), node("next", phase(v1alpha1.PhaseTerminable))), Pods: pods{web, pod("x", "next", "cpu=6")},
	})
	assert.Len(t, model.Fit("n", true), 2)
	assert.Empty(t, model.Fit("n", false))
	assert.Empty(t, model.Fit("next", false))
}

// large has 500 nodes in three zones and 10,000 pods, a fifth of them with anti-affinity or spread.
func large() placement.Cluster {
	var c placement.Cluster
	for i := range 500 {
		c.Nodes = append(c.Nodes, node(fmt.Sprint("n", i), zone(fmt.Sprint(i%3))))
	}
	for i := range 10_000 {
		app := fmt.Sprint("app", i/10)
		p := pod(fmt.Sprint(app, "-", i), fmt.Sprint("n", i%500), "cpu=350m memory=1Gi")
		switch i / 500 % 10 {
		case 0:
			avoids(app, hostKey)(&p)
		case 1:
			spreads(zoneKey, 1)(&p)
		}
		c.Pods = append(c.Pods, p)
	}
	return c
}

func BenchmarkNewModel(b *testing.B) {
	cluster := large()
	for b.Loop() {
		placement.NewModel(cluster)
	}
}

func BenchmarkFit(b *testing.B) {
	model := placement.NewModel(large())
	for b.Loop() {
		require.Empty(b, model.Fit("n0", true))
	}
}
