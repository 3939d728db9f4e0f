//go:build race

package e2e

// raceEnabled has the controller built with -race when the tests are.
const raceEnabled = true
