// Package evictor makes a drain's moves in the background, so that no slow answer holds up a worker,
// another pod or another node. It remembers how each went, and wakes the node when one is answered.
package evictor
