// Package workload says what a scale-down would do to the owners of a node's pods, and whether they have come back.
//
// Only Read talks to a cluster; the rest is pure. It knows how many pods a Deployment, a ReplicaSet, a StatefulSet
// and a Job want, and so does it of any owner of ReplicaSets. Of other owners it can only count the pods.
package workload
