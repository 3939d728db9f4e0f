// Package scaledown answers the questions about a node that take the whole cluster to answer.
//
// Choose, which is pure, picks the set of underutilized nodes that can go. A Cluster keeps the index that it works
// on up to date, and a Planner runs it in the background, so that no request waits for it.
//
// A choice is only a plan. Just before a node takes a step on the strength of it, Planner.Check looks at that one node
// afresh. Checks are made one at a time, and each sees the steps of those before it, so two nodes never each leave
// because the other stays.
package scaledown
