// Package fit says whether a node's pods would find other nodes. It reads nothing, and is not safe for concurrent use.
//
// An Index holds the cluster, and is updated a node at a time. A Model is a snapshot of it that answers questions.
//
// It does not simulate a scheduler: the real one takes pods in an order, and picks nodes by scores, that nobody
// can predict, so one packing that works proves nothing. It asks of each moving pod whether that would still find
// a node if all the others went first and landed as badly for it as they can. Its bounds err towards keeping the node.
//
// Two things keep that cheap. Pods that the scheduler cannot tell apart share one shape, and are judged once. And
// each of the scheduler's filters is a set of nodes, which is worked out once for all the shapes that have it.
package fit
