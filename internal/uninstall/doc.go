// Package uninstall does the part of uninstalling that has to come first: while Sundown still runs, it
// deletes the policies and waits until no Node carries anything of Sundown's.
package uninstall
