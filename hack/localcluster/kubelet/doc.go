// Package kubelet stands in for every kubelet of a cluster. It runs nothing: it
// reports bound pods Running and Ready, and removes terminating ones, at once
// unless an annotation says otherwise.
//
//	kubectl annotate pod web-0 kubelet.sundown.test/stop-after=20s
//	kubectl annotate node node-1 kubelet.sundown.test/dead=true
//
// A terminating pod turns unready only when it stops. If a finalizer keeps it in
// the API after that, it is Failed, since a real kubelet also ends a stopped pod's
// phase. Pods bound to a Node that does not exist are left alone. An annotation
// whose value cannot be understood is ignored.
//
// It is driven by watches and sends no heartbeats, so the controller manager
// needs a very long --node-monitor-grace-period.
package kubelet
