// Package termination is the one reconciler that writes to Nodes. It reads a view of a node (view.go), lets
// package decide say what the node needs, writes once, and then starts the evictions and calls that were decided.
// Only the watches (watches.go), a decision's timer or an answered call bring the node back.
package termination
