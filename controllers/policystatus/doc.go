// Package policystatus keeps each policy's status: its nodes by phase, its roll, and whether it is Ready.
//
// It reads policies and nodes from the cache, and writes only the policies' status.
package policystatus
