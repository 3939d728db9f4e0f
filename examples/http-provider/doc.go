// Command http-provider serves Sundown's HTTP provider protocol by running a command for each machine:
//
//	http-provider -- docker rm -f {node}
//
// It runs the command until it has succeeded once for a machine, and never twice at a time. No shell is involved.
// To listen beyond loopback, it requires TLS and a bearer token.
package main
