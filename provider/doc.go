// Package provider is the small interface between Sundown and whatever runs the machines.
//
// A [Provider] is called concurrently, repeatedly and from any replica, so terminating a machine must be idempotent.
// A [Refusal] promises that the call did nothing to the machine. Any other error leaves that open, and the call is
// retried. Once a call's context has ended, the provider must send nothing more for it.
//
// Package providertest holds the suite that every implementation has to pass.
package provider
