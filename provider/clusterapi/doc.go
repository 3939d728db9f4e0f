// Package clusterapi terminates a node's machine by deleting its Cluster API Machine.
//
// To shrink, it also lowers the replicas of the Machine's MachineDeployment or MachineSet, in one write with a
// receipt for that Machine, so that no repeat lowers them again. It reads only fields that are the same in v1beta1 and v1beta2,
// and links no Cluster API module.
//
// A watch shows when a Machine that is being deleted has gone. Every answer that could cost a machine, or
// let a removal be cancelled, comes from a live read.
package clusterapi
