// Package room answers the questions about a node that take the whole cluster to answer: whether its
// pods fit elsewhere, and what would remain without it.
//
// Two nodes must not each leave because the other stays. So one caller at a time holds the Surveyor,
// from its question until its write, and sees the writes of those before it.
package room
