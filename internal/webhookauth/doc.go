// Package webhookauth lets only the API server call the webhook.
//
// The API server sends no credentials unless its own flags say so, which a managed control plane does not allow.
// So Sundown writes a random path into the webhook configuration, and answers only calls to that path. The
// configuration is the only state. Every replica watches it, and the leader replaces the path from time to time.
//
// A call to any other path is denied with 429 and a time to retry after. kubectl and client-go then send the delete
// again by themselves, so an API server that trails the configuration by a moment needs no guessable path kept open.
package webhookauth
