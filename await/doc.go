// Package await waits for a condition on Kubernetes objects, by watch.
//
// It has three parts, each replaceable on its own:
//
//   - a [Source] delivers events: [Objects] does so from an API server;
//   - [Observer]s see each event, to show or to record it;
//   - a [Condition] says when the wait is over: [Deleted], [InPhase], [None], or any function.
//
// [For] puts them together. To miss nothing that an action causes, call [Start], then act, then call
// [Watch.Until]: the watch is open before anything is looked at, and every state in between is kept
// until the condition has seen it.
//
// Objects are told apart by UID, so a new one of the same name is another object.
package await
