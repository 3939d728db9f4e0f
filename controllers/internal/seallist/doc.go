// Package seallist writes the SealList. Changes that come while a write is out share the next one.
//
// It takes a name only once it has seen the API server enforce the list. Otherwise the caller seals
// that node by its label, which works as well and costs more.
package seallist
