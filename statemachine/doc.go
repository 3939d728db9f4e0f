// Package statemachine decides a node's transitions, on looplab/fsm.
//
// Callers gather Facts and ask Next. They never pick a phase themselves, so a transition that is not
// in this package's table, or whose guard does not hold, cannot happen. Nothing here calls the API server.
package statemachine
