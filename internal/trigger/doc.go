// Package trigger says which of a policy's triggers a node matches, and from when each is due. It is pure:
// the clocks that it needs are in the node's record. Whether a due trigger may start is for package decide.
package trigger
