package webhookpath

import (
	"crypto/rand"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
)

// The names in config/webhook.
const (
	ConfigurationName = "sundown"
	webhookName       = "delete.sundown.dev"
	// LabelManaged on the configuration lets Sundown set the path. Manifests that set the path themselves lack it,
	// so once they are applied, a replica that is still running cannot undo them.
	LabelManaged = "sundown.dev/managed-path"
)

// The paths that anyone can guess.
const (
	// Fixed is served by every release.
	Fixed = "/validate-node-delete"
	// Unset is what the API server calls while the configuration names no path.
	Unset = "/"
)

// A secret path holds the time at which it was made, so no state is needed outside the configuration.
var secret = regexp.MustCompile(Fixed + `/([0-9]{1,12})-[a-z2-7]{26,}`)

// NewSecret returns a path with at least 128 random bits. The API server takes only lower case.
func NewSecret(now time.Time) string {
	return fmt.Sprintf("%s/%d-%s", Fixed, now.Unix(), strings.ToLower(rand.Text()))
}

// Issued returns when a secret path was made, or false for any other path.
func Issued(path string) (time.Time, bool) {
	match := secret.FindStringSubmatch(path)
	if match == nil || match[0] != path {
		return time.Time{}, false
	}
	seconds, err := strconv.ParseInt(match[1], 10, 64)
	return time.Unix(seconds, 0), err == nil
}

// IsSecret says whether the path has the form that NewSecret gives.
func IsSecret(path string) bool {
	_, ok := Issued(path)
	return ok
}

// Redact takes every secret path out of a message.
func Redact(message string) string { return secret.ReplaceAllString(message, Fixed+"/REDACTED") }

// Of returns the path that the API server calls, or "" if the configuration is nil or lacks Sundown's webhook.
func Of(configuration *admissionregistrationv1.ValidatingWebhookConfiguration) string {
	var path string
	switch config := clientConfig(configuration); {
	case config == nil:
		return ""
	case config.Service != nil && config.Service.Path != nil:
		path = *config.Service.Path
	case config.URL != nil:
		if address, err := url.Parse(*config.URL); err == nil {
			path = address.Path
		}
	}
	// The API server drops a trailing slash.
	return "/" + strings.Trim(path, "/")
}

// Set changes the path, and nothing else of the webhook's address.
func Set(configuration *admissionregistrationv1.ValidatingWebhookConfiguration, path string) error {
	switch config := clientConfig(configuration); {
	case config != nil && config.Service != nil:
		config.Service.Path = &path
	case config != nil && config.URL != nil:
		address, err := url.Parse(*config.URL)
		if err != nil {
			return err
		}
		address.Path, address.RawPath = path, ""
		config.URL = new(address.String())
	default:
		return fmt.Errorf("it has no webhook %s", webhookName)
	}
	return nil
}

func clientConfig(configuration *admissionregistrationv1.ValidatingWebhookConfiguration) *admissionregistrationv1.WebhookClientConfig {
	if configuration == nil {
		return nil
	}
	i := slices.IndexFunc(configuration.Webhooks, func(w admissionregistrationv1.ValidatingWebhook) bool { return w.Name == webhookName })
	if i < 0 {
		return nil
	}
	return &configuration.Webhooks[i].ClientConfig
}
