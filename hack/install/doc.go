// Command install prints the path of each named program, one a line, and first
// installs those that are missing. Progress goes to standard error.
//
//	go run ./hack/install kubectl etcd
package main
