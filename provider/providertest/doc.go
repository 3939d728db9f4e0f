// Package providertest holds the conformance suite that every provider has to pass.
//
// Call [Run] from a test, with a function that returns a new [Subject]: the provider and one running machine.
package providertest
