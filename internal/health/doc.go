// Package health says which nodes count as unhealthy, and when so many do that a policy's brake is on. It is pure.
// The limiter, the policy's status and the plugin's plan all count with it.
package health
