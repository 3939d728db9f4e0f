// Package stories holds the end-to-end tests, one file for each topic. It has no code other than tests: the harness
// that they run on is package e2e.
//
// Each test tells one story from a user's side, with the real sundown binary and kubectl on a real control plane.
// To run one:
//
//	go test ./e2e/stories -run TestADryRunChangesNothing
//
// With -short, the tests that need a cluster are skipped. Those named TestOnKind run only in `make e2e-kind`.
package stories
