package localcluster

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"net"
	"os"
	"path/filepath"
	"time"
)

const (
	caFile       = "ca.crt"
	certFile     = "tls.crt"
	keyFile      = "tls.key"
	tokenKeyFile = "tokens.key"

	// validity outlasts any cluster that someone leaves running.
	validity = 365 * 24 * time.Hour
)

// authority signs every certificate of one cluster.
type authority struct {
	cert *x509.Certificate
	key  *ecdsa.PrivateKey
	pem  []byte
}

// keyPair is a certificate and its key, in PEM.
type keyPair struct{ cert, key []byte }

// writeKeys makes the keys that the servers need. One certificate serves them
// all, since they share an address.
func (c *Cluster) writeKeys() (err error) {
	if c.ca, err = newAuthority(); err != nil {
		return err
	}
	if c.serving, err = c.ca.issue("localhost"); err != nil {
		return err
	}
	_, tokenKey, err := newKey()
	if err != nil {
		return err
	}
	return errors.Join(
		c.serving.write(c.Dir),
		os.WriteFile(c.path(caFile), c.ca.pem, 0o600),
		os.WriteFile(c.path(tokenKeyFile), tokenKey, 0o600))
}

func newAuthority() (*authority, error) {
	key, _, err := newKey()
	if err != nil {
		return nil, err
	}
	template := certTemplate(pkix.Name{CommonName: "sundown-local-ca"})
	template.IsCA, template.BasicConstraintsValid = true, true
	template.KeyUsage |= x509.KeyUsageCertSign
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return nil, err
	}
	cert, err := x509.ParseCertificate(der)
	if err != nil {
		return nil, err
	}
	return &authority{cert: cert, key: key, pem: encodePEM("CERTIFICATE", der)}, nil
}

// issue signs a certificate that can both serve on loopback and identify a user.
func (a *authority) issue(user string, groups ...string) (keyPair, error) {
	key, keyPEM, err := newKey()
	if err != nil {
		return keyPair{}, err
	}
	template := certTemplate(pkix.Name{CommonName: user, Organization: groups})
	template.ExtKeyUsage = []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth}
	template.DNSNames, template.IPAddresses = []string{"localhost", webhookHost}, []net.IP{net.ParseIP(loopback)}
	der, err := x509.CreateCertificate(rand.Reader, template, a.cert, key.Public(), a.key)
	if err != nil {
		return keyPair{}, err
	}
	return keyPair{cert: encodePEM("CERTIFICATE", der), key: keyPEM}, nil
}

// RenewCertificate replaces a running controller's certificate and key with new ones from the same CA.
func (c *Cluster) RenewCertificate(controller *Controller) error {
	renewed, err := c.ca.issue("localhost")
	if err != nil {
		return err
	}
	return renewed.write(controller.CertDir)
}

func (p keyPair) write(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	return errors.Join(
		os.WriteFile(filepath.Join(dir, certFile), p.cert, 0o600),
		os.WriteFile(filepath.Join(dir, keyFile), p.key, 0o600))
}

func certTemplate(subject pkix.Name) *x509.Certificate {
	now := time.Now()
	return &x509.Certificate{
		Subject:   subject,
		NotBefore: now.Add(-time.Hour),
		NotAfter:  now.Add(validity),
		KeyUsage:  x509.KeyUsageDigitalSignature,
	}
}

// newKey uses ECDSA because RSA is far slower to generate and to sign with.
func newKey() (*ecdsa.PrivateKey, []byte, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, nil, err
	}
	der, err := x509.MarshalECPrivateKey(key)
	if err != nil {
		return nil, nil, err
	}
	return key, encodePEM("EC PRIVATE KEY", der), nil
}

func encodePEM(kind string, der []byte) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})
}
