// Command compat fails if the working tree has lost something that the last release offered.
//
//	go run ./hack/compat          # compare with the baseline
//	go run ./hack/compat -renew   # at a release: make the working tree the baseline
//
// The baseline is text, so that it can be reviewed, and needs neither git's history nor one version of Go.
package main
