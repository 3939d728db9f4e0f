// Package limiter decides which nodes may start: a drain, a seal, or the moving of pods for a scale-down.
//
// It keeps one view of the nodes (view.go), and one function answers from it (rules.go, rolls.go, brake.go). The view has what
// the watch has shown and what has been granted since, and the API server is asked before a drain is granted.
// So a stale cache can delay a node, but never lets one too many drain. A node that is refused is woken
// when its answer changes.
package limiter
