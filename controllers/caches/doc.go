// Package caches sets up the informers that every replica keeps: which kinds, trimmed to what, and
// indexed how.
//
// Objects are shared with readers and are not whole. Never change one, and never Update from one.
package caches
