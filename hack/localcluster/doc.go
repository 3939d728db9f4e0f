// Package localcluster runs a throwaway Kubernetes cluster for the demo, the
// tests and the benchmarks: a real etcd, API server, controller manager and
// scheduler, with the kubelets simulated by package kubelet.
//
// The usual order is [Start], [Cluster.Install], [Cluster.StartController],
// [Cluster.AddNode], and at the end [Cluster.Stop].
//
// Everything listens on 127.0.0.1 only, on free ports, so several clusters can
// run at once. The user's kubeconfig and ~/.kube are never read or written. The
// only files that outlive Stop are the programs cached in .cache/ under the
// module root. Each program has its own process group, so Ctrl-C reaches only
// the caller, who should then call Stop; on Linux they also die with the caller.
//
// A context bounds the call it is passed to, never what that call started. A
// wait that fails says what it waited for and what it last saw.
//
// Sundown is built by a child process, which Go's test cache cannot see: run
// tests that use this package with -count=1.
package localcluster
