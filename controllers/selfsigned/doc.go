// Package selfsigned keeps the webhook's certificate where there is no cert-manager.
//
// cert-controller issues and renews it in a Secret, and puts its CA in the webhook configuration. Each
// replica serves it straight from a watch on that Secret, since a kubelet can take a minute to update a mount.
package selfsigned
