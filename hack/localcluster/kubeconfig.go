package localcluster

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/go-logr/logr"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/sundown-dev/sundown/api/v1alpha1"
)

const (
	contextName = "sundown-local"
	adminUser   = "admin"
	adminGroup  = "system:masters"
)

// quiet discards logs. Given logr.Discard, a client falls back on the global
// logger, which prints a stack trace if the program never set it.
var quiet = logr.New(log.NullLogSink{})

// connect sets up the administrator's access. It makes no request.
func (c *Cluster) connect(server string) (err error) {
	if c.Kubeconfig, err = c.certKubeconfig(server, adminUser, adminGroup); err != nil {
		return err
	}
	file, err := clientcmd.LoadFromFile(c.Kubeconfig)
	if err != nil {
		return err
	}
	if c.Config, err = clientcmd.NewDefaultClientConfig(*file, nil).ClientConfig(); err != nil {
		return err
	}
	c.Config.QPS = -1
	c.Config.WarningHandler = rest.NoWarnings{}

	scheme := runtime.NewScheme()
	if err := errors.Join(clientgoscheme.AddToScheme(scheme), v1alpha1.AddToScheme(scheme)); err != nil {
		return err
	}
	c.Client, err = client.NewWithWatch(c.Config, client.Options{Scheme: scheme, Log: quiet})
	return err
}

// KubeconfigFor writes a kubeconfig with a token of an existing service account.
func (c *Cluster) KubeconfigFor(ctx context.Context, namespace, serviceAccount string) (path string, err error) {
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: serviceAccount}}
	request := &authenticationv1.TokenRequest{
		Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(validity.Seconds()))},
	}
	if err := c.Client.SubResource("token").Create(ctx, account, request); err != nil {
		return "", fmt.Errorf("get a token of service account %s/%s: %w", namespace, serviceAccount, err)
	}
	return c.writeKubeconfig(c.Config.Host, &clientcmdapi.AuthInfo{Token: request.Status.Token})
}

func (c *Cluster) certKubeconfig(server, user string, groups ...string) (string, error) {
	pair, err := c.ca.issue(user, groups...)
	if err != nil {
		return "", err
	}
	return c.writeKubeconfig(server, &clientcmdapi.AuthInfo{ClientCertificateData: pair.cert, ClientKeyData: pair.key})
}

// writeKubeconfig always makes a new file, as a program may be reading an earlier one.
func (c *Cluster) writeKubeconfig(server string, user *clientcmdapi.AuthInfo) (string, error) {
	data, err := clientcmd.Write(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{contextName: {Server: server, CertificateAuthorityData: c.ca.pem}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{contextName: user},
		Contexts:       map[string]*clientcmdapi.Context{contextName: {Cluster: contextName, AuthInfo: contextName}},
		CurrentContext: contextName,
	})
	if err != nil {
		return "", err
	}
	file, err := os.CreateTemp(c.Dir, "kubeconfig-")
	if err != nil {
		return "", err
	}
	_, err = file.Write(data)
	return file.Name(), errors.Join(err, file.Close())
}
