// Package decide says what a node needs next. It reads nothing and writes nothing.
//
// Step takes a View and returns a Decision: the Node as it should be, and the requests to make.
// What is costly to know is left out of the View until Step asks for it with a Need.
//
// Each phase has a file that examines the node and gathers facts; the state machine then decides
// whether the phase changes. A step makes at most one transition, so a watcher sees every phase.
package decide
