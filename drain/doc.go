// Package drain works out what emptying a node takes.
//
// Take reads a Snapshot through any client.Reader. NewPlan turns it into a Plan: plain data that says
// what happens to each pod and what would stand in the way. Plan.Next then says what to do at this
// moment, given the attempts made so far. Plan.Daemons is a second plan, for the daemon pods that are
// stopped once the node is empty. Only Take reads, and nothing here writes, so the webhook's preview,
// the plugin and the controller all share it.
package drain
