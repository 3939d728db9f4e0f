// Package surgerestore undoes a surge that has failed or has lost its removal, and removes the record of one
// that has finished. It looks only at Deployments that carry such a record.
//
// Package surge decides each step. This package writes it, in one patch that requires the resourceVersion that was read.
package surgerestore
