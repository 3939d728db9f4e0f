// Package webhook turns the delete of a managed node into a request for its removal.
//
// It sets the phase label and denies the delete; the controller does the rest. Under onDelete: Hold it allows the
// delete instead, and Sundown's finalizer keeps the Node. A dry run changes nothing.
//
// The API server may call the webhook twice for one delete, and shows only the second answer. So an answer never
// says whether this very call made the request.
package webhook
