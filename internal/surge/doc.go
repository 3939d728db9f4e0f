// Package surge reads from a Deployment how the rollout that Sundown started there is going, and says when to undo it.
//
// A surge replaces the pod of a one-replica Deployment by a rollout, so that the new pod is Ready before the old
// one stops. Its whole state is on the Deployment, in a [Record], so any replica of Sundown can continue it at any
// point. Nothing here calls the API server: [Next] returns a [Step], and the caller writes it.
package surge
