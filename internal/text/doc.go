// Package text makes words from users and from the cluster safe to put in messages and on terminals.
//
// [Line] is the only function that removes unsafe characters. [Clip], [List] and [Count] only shorten and format, so
// pass untrusted text through Line as well.
package text
