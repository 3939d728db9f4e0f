// Package webhookpath makes and reads the path at which the API server calls the webhook.
//
// A path is either one that anyone can guess ([Fixed], [Unset]) or a secret from [NewSecret]. A secret path works as a
// password: pass any text that may hold one through [Redact] before logging it. Nothing here calls the API server.
package webhookpath
