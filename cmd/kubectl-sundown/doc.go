// Command kubectl-sundown is the kubectl plugin.
//
// The verbs are in internal/plugin. This command adds only what belongs to the process, such as signals and the exit code.
package main
