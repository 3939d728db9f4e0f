// Package slots lets only so many of a policy's nodes drain at once.
//
// Deprecated: the controller has its own limiter, of which this package is a wrapper.
package slots
