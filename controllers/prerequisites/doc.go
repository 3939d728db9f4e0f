// Package prerequisites checks at start-up what the controller cannot work without: its certificate, its CRD and its
// permissions. A faulty install then fails at once, not in the middle of a drain.
//
// The checks change nothing in the cluster. Each error names what is missing.
package prerequisites
