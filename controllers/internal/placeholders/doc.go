// Package placeholders creates and deletes a node's placeholder pods in the background, so that no slow answer holds up
// a worker. What exists comes from the cache, and what is wanted from each decision. It remembers only which room
// is on its way to a replacement pod.
package placeholders
