// Package promises checks a record of what happened against what Sundown promises.
//
// [Check] is a pure function. It judges only what Sundown itself did, which the audit log and the provider's log
// tell apart from what people did. Each of Sundown's patches names the version of the Node that it was meant for,
// so applying it to that version gives exactly what Sundown wrote.
//
// A record may have holes: a watch that lists afresh skips states, and an API server that is killed loses the end
// of its audit log. What a hole hides is not judged. A record that merely trails can show a violation that a later
// one explains, so gather it again before believing one.
package promises
