// Package placement says how much of a node is in use, and whether its pods fit on other nodes.
//
// Only [Read] talks to a cluster. [Utilization] and [Model.Fit] are pure. The check itself is in internal/fit.
package placement
