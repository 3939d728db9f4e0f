// Command sundown is the controller, and serves the webhook.
//
// It only parses flags and connects the other packages. At start-up it checks its prerequisites, and exits with 1 if
// one is missing. "sundown uninstall" runs the first steps of an uninstall instead.
package main
