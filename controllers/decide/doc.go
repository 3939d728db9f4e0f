// Package decide says what a node needs next. It reads nothing and writes nothing.
//
// Step takes a View and returns a Decision: the Node as it should be, and the requests to make.
// What is costly to know is left out of the View until Step asks for it with a Need.
//
// phases.go lists the steps of each phase. A step is a pure function that returns an outcome (outcome.go).
// run.go goes down the list to the first unfinished step, merges the outcomes, and puts each proposed
// transition to the state machine. A Decision changes the phase at most once, so a watcher sees every phase.
package decide
