// Package metrics defines what Sundown reports to Prometheus. No label names a node or a pod, so the
// number of series does not grow with the cluster.
//
// Metric names and labels stay the same across releases, and docs/reference/metrics.md lists them. Only the leader reports the
// counts of [Nodes], so that a sum across replicas is right.
package metrics
