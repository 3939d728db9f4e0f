// Package plugin is kubectl sundown. Each verb has a file of its own, and a few files hold what they share.
//
// [Run] is the only entry point, and its [ExitCode] values stay the same across releases. The plugin talks only to
// the API server, with the user's credentials. It never evicts a pod or terminates a machine: the controller does.
// A verb that changes several nodes continues after one fails, and reports every failure.
//
// All text from the cluster passes through package text on its way to the terminal.
package plugin
