// Package aws terminates EC2 instances, through their Auto Scaling group if they have one.
//
// A kubelet chooses its Node's providerID, so an instance is touched only if it has the cluster's tag and the
// Node is named after it. Callers ask about one machine each; their requests are gathered into paced batches.
package aws
