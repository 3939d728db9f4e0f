// Package roll keeps the account of a policy's roll: which nodes have gone, and which have replaced them. It is pure.
//
// The account is stored in the policy's status, since it has to outlive the Nodes. Package policystatus alone writes it. A
// node does not commit until it has read its own entry there, and the limiter counts each entry with no replacement as a taken slot.
package roll
