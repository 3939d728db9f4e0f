// Package httpapi is the provider that hands machines to a server of your own. Its exported types are the
// protocol, for servers that are written in Go.
//
// [Provider] posts a [Request] and reads a [Reply] or a [Refusal]. It follows no redirects, and keeps the token out of
// its errors. docs/http-provider.md specifies the protocol, which stays compatible across releases.
package httpapi
