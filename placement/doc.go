// Package placement says how much of a node is in use, and whether its pods fit on other nodes.
//
// Only [Read] talks to a cluster. [Utilization] and [Model.Fit] are pure.
//
// Fit does not simulate a scheduler: the real one takes pods in an order, and picks nodes by
// scores, that nobody can predict, so one packing that works proves nothing. Fit asks of each
// moving pod whether it would still find a node if all the others went first and landed as badly
// for it as they can. The bounds that it uses err towards keeping the node.
package placement
