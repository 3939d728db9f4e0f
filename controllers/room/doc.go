// Package room has the question whether the cluster can do without a node, and its answer.
package room
