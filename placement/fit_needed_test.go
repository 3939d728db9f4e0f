package placement_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func priority(value int32) podOption { return func(p *corev1.Pod) { p.Spec.Priority = &value } }

func TestOnlyFillerPodsAreCountedOnToBePreempted(t *testing.T) {
	web := pod("web", "n", "cpu=3", priority(100))
	never := func(p *corev1.Pod) { p.Spec.PreemptionPolicy = new(corev1.PreemptNever) }
	filler := pod("x", "a", "cpu=8", priority(-10))
	check(t, map[string]story{
		"a filler":         {two(), pods{web, filler}, ""},
		"an ordinary pod":  {two(), pods{web, pod("x", "a", "cpu=8")}, "free cpu"},
		"a daemon":         {two(), pods{web, pod("x", "a", "cpu=8", priority(-10), daemon)}, "free cpu"},
		"it never does":    {two(), pods{pod("web", "n", "cpu=3", priority(100), never), filler}, "free cpu"},
		"it is filler too": {two(), pods{pod("web", "n", "cpu=3", priority(-10)), filler}, "free cpu"},
	})
}

func TestANodeStaysWhileAPodIsAboutToNeedIt(t *testing.T) {
	const needs = "shop/x: it needs a node too"
	beside := func(own nodeOption, other nodeOption) nodes { return nodes{node("n", own), node("a", other)} }
	plain := func(*corev1.Node) {}
	notReady := func(n *corev1.Node) { n.Status.Conditions = nil }
	running, pending := pods{pod("x", "a", "cpu=1")}, pods{pod("x", "", "cpu=6")}
	small := has("cpu=1")
	check(t, map[string]story{
		"its node is not Ready":    {beside(plain, notReady), running, needs},
		"its node is cordoned":     {beside(plain, func(n *corev1.Node) { n.Spec.Unschedulable = true }), running, needs},
		"a taint evicts it":        {beside(plain, tainted("broken", "NoExecute")), running, needs},
		"a taint lets it be":       {beside(plain, tainted("reserved", "NoSchedule")), running, ""},
		"it is restarting":         {beside(plain, small), pods{pod("x", "n", "cpu=6", terminating)}, needs},
		"the node is starting":     {beside(tainted("node.cilium.io/agent-not-ready", "NoSchedule"), small), pending, needs},
		"the node is reserved":     {beside(tainted("reserved", "NoSchedule"), small), pending, ""},
		"a device plugin restarts": {beside(has(gpu+"=0"), plain), pods{pod("x", "", gpu+"=1")}, needs},
		"it has no such device":    {beside(plain, plain), pods{pod("x", "", gpu+"=1")}, ""},
		"it cannot be evaluated":   {two(), pods{pod("x", "", "", func(p *corev1.Pod) { p.Spec.SchedulerName = "batch" })}, needs},
	})
}
