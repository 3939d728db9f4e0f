// Package reads remembers what each waiting node's last step has read from the cache, so that an event wakes
// only the nodes that it concerns.
//
// A step reads through a Recorder. Each read is noted before it is made, so an event cannot slip in between.
package reads
