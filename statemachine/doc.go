// Package statemachine decides a node's transitions, on looplab/fsm.
//
// Callers propose an event, with the Facts that they have found, and Fire accepts or refuses it. They never
// pick a phase or make a commit themselves, so a transition that is not in this package's table, or whose
// guard does not hold, cannot happen. Nothing here calls the API server.
package statemachine
