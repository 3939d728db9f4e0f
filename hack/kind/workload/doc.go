// Command workload is what the tests' pods run on kind. Its termination message lists how it was asked to stop.
// Given a body and URLs, it posts the body to each instead, and prints the answers. With PROBE set, it also keeps calling that URL.
package main
