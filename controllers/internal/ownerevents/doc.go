// Package ownerevents tells the owners of workloads about a drain, with Events in their own namespaces.
// They often may not read Nodes, nor the Events about them.
//
// notes.go says what each Event is, in pure functions. A Sender creates the Events in the background.
package ownerevents
