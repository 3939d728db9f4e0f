// Package e2e is the harness of the end-to-end tests, which drive the real sundown binary with the real kubectl
// on a real control plane. The tests themselves are in e2e/stories. After each of them, e2e/promises checks the
// promises in docs/concepts.md.
//
// A test reads like the story it checks:
//
//	c := e2e.New(t)
//	node := c.Node()
//	pod := c.BlockedPod(node)
//
//	c.Delete(node)
//	c.AwaitBlocked(node, v1alpha1.CauseDisruptionBudget, pod.Name)
//
//	c.Unblock(pod)
//	c.AwaitGone(node)
//
// All tests share one control plane and one controller. [New] gives a test a namespace, a policy and a pool of
// nodes that no other test touches, and runs it in parallel. [Exclusive] runs it alone, and lets it change what is
// shared. Everything is cleaned up, and every helper fails the test rather than return an error.
//
// Nothing sleeps. Every watch event is recorded: [Await] waits on that record, and [History] reads it, to show the
// order of things or that something never happened.
//
// Every controller has the same fake HTTP provider. [Terminating] makes a policy use it, and [Cluster.Machine] controls it.
//
// The files named local*.go hold all that knows the cluster to be a local one with simulated kubelets. Those
// named kind*.go put the same tests on real kubelets, one at a time: see [Kind], and `make e2e-kind`.
package e2e
