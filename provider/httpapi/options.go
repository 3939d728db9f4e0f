package httpapi

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"strings"
)

// Options say where the server is, and how the two sides know each other.
type Options struct {
	// URL is the base, to which the paths are added.
	URL string
	// CAFile holds the PEM certificates to trust in place of the system's.
	CAFile string
	// TokenFile holds a bearer token. It is read for each call, so it may rotate.
	TokenFile string
}

// base never quotes the URL in an error, since a mistaken one may hold a secret.
func (o Options) base() (*url.URL, error) {
	base, err := url.Parse(o.URL)
	switch {
	case o.URL == "":
		return nil, errors.New("a URL is needed")
	case err != nil || base.Hostname() == "" || (base.Scheme != "http" && base.Scheme != "https"):
		return nil, errors.New("the URL must look like https://HOST[:PORT][/PATH]")
	case base.User != nil || base.RawQuery != "" || base.Fragment != "":
		return nil, errors.New("the URL must have no user, query or fragment; credentials go in the token file")
	case base.Scheme == "http" && o.CAFile != "":
		return nil, errors.New("a CA file has no effect over plain http; use an https URL")
	case base.Scheme == "http" && o.TokenFile != "" && !IsLoopback(base.Hostname()):
		return nil, fmt.Errorf("the token would travel to %s unencrypted; use an https URL", base.Hostname())
	}
	return base, nil
}

// IsLoopback reports whether traffic to a host stays on the machine.
func IsLoopback(host string) bool { return host == "localhost" || net.ParseIP(host).IsLoopback() }

func (o Options) tlsConfig() (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if o.CAFile == "" {
		return config, nil
	}
	pem, err := os.ReadFile(o.CAFile)
	if err != nil {
		return nil, fmt.Errorf("read the CA file: %w", err)
	}
	if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(pem) {
		return nil, fmt.Errorf("the CA file %s holds no PEM certificate", o.CAFile)
	}
	return config, nil
}

// ReadToken returns the bearer token in a file, or "" if no file is named.
func ReadToken(file string) (string, error) {
	if file == "" {
		return "", nil
	}
	content, err := os.ReadFile(file) //nolint:gosec // The operator names the file.
	if err != nil {
		return "", fmt.Errorf("read the token file: %w", err)
	}
	token := strings.TrimSpace(string(content))
	if token == "" || strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return "", fmt.Errorf("the token file %s must hold one word of printable ASCII", file)
	}
	return token, nil
}
