// Package placeholders creates and deletes a node's placeholder pods in the background, so that no slow answer holds up
// a worker. It keeps nothing that matters: what exists comes from the cache, and what is wanted from each decision.
package placeholders
