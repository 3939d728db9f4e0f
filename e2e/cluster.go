package e2e

import (
	"fmt"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// PoolLabel is the key of the label and of the taint that keep each test's pods on its own nodes.
const PoolLabel = "e2e.test/pool"

// Cluster is one test's share of the cluster. Use it from the test's own goroutine.
type Cluster struct {
	// Name names the test's namespace, policy and pool, and starts the names of its nodes.
	Name string
	// Client is an administrator's, and reads live.
	Client client.WithWatch

	*suite
	t       *testing.T
	nodes   []string
	serials map[string]int
	cursors map[key]int
	owner   *corev1.ConfigMap
	// breaksPromises is set by a test that shows that the checker can fail.
	breaksPromises bool
	// deletesNamespace is set if emptying the namespace would not do.
	deletesNamespace bool
}

// New makes the test parallel, and gives it a namespace and a policy that manages the nodes it will add.
func New(t *testing.T, opts ...PolicyOption) *Cluster {
	t.Helper()
	skipIfShort(t)
	if shared.env != nil { // kind has too few workers to share out
		t.Parallel()
	}
	return newCluster(t, opts)
}

func skipIfShort(t *testing.T) {
	t.Helper()
	if testing.Short() {
		t.Skip("needs a control plane, which -short leaves out")
	}
}

func newCluster(t *testing.T, opts []PolicyOption) *Cluster {
	t.Helper()
	c := &Cluster{
		Name:    uniqueName(t),
		Client:  shared.backend.client(),
		suite:   shared,
		t:       t,
		serials: map[string]int{},
		cursors: map[key]int{},
		// A kind cluster may outlive the suite.
		deletesNamespace: shared.env == nil,
	}
	require.NoError(t, c.Client.Create(c.ctx, c.namespace()))
	// Pods need this account, and the controller manager may be slow to make it.
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: c.Name, Name: "default"}}
	require.NoError(t, client.IgnoreAlreadyExists(c.Client.Create(c.ctx, account)))
	c.owner = Create(c, &corev1.ConfigMap{ObjectMeta: c.meta("owner")})
	c.Policy(c.Name, opts...)
	t.Cleanup(c.removePool)
	t.Cleanup(c.checkPromises)
	return c
}

var notInName = regexp.MustCompile(`[^a-z0-9]+`)

// uniqueName is based on the test's name, and is short enough to be a label value with a suffix added.
func uniqueName(t *testing.T) string {
	name := notInName.ReplaceAllString(strings.ToLower(strings.TrimPrefix(t.Name(), "Test")), "")
	return fmt.Sprintf("%.24s-%s", name, rand.String(5))
}

// next returns prefix-1, then prefix-2, and so on.
func (c *Cluster) next(prefix string) string {
	c.serials[prefix]++
	return fmt.Sprintf("%s-%d", prefix, c.serials[prefix])
}

func (c *Cluster) meta(prefix string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: c.Name, Name: c.next(prefix)}
}

func (c *Cluster) namespace() *corev1.Namespace {
	return &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: c.Name}}
}

// Create creates any object. It goes when the test ends, unless it is in the test's namespace and cannot affect another test.
func Create[T client.Object](c *Cluster, obj T) T {
	c.t.Helper()
	require.NoError(c.t, c.Client.Create(c.ctx, obj))
	if obj.GetNamespace() != c.Name {
		c.t.Cleanup(func() { assert.NoError(c.t, client.IgnoreNotFound(c.Client.Delete(c.cleanupContext(), obj))) })
	}
	return obj
}

// Get reads the object of obj's type, namespace and name, live.
func Get[T client.Object](c *Cluster, obj T) T {
	c.t.Helper()
	live := blankOf(obj)
	require.NoError(c.t, c.Client.Get(c.ctx, client.ObjectKeyFromObject(obj), live))
	return live
}

// Edit changes the live object, and returns the result.
func Edit[T client.Object](c *Cluster, obj T, edit func(T)) T {
	c.t.Helper()
	var live T
	// Controllers write to a new object several times in a row.
	backoff := retry.DefaultBackoff
	backoff.Steps, backoff.Factor, backoff.Jitter = 100, 1, 2
	require.NoError(c.t, retry.RetryOnConflict(backoff, func() error {
		live = Get(c, obj)
		edit(live)
		return c.Client.Update(c.ctx, live)
	}))
	return live
}

// blankOf returns an object with nothing but obj's type, namespace and name. Decoding into a full copy would
// leave behind the labels that the server has since dropped.
func blankOf[T client.Object](obj T) T {
	blank, _ := reflect.New(reflect.TypeOf(obj).Elem()).Interface().(T)
	blank.SetNamespace(obj.GetNamespace())
	blank.SetName(obj.GetName())
	return blank
}

// ClientAs returns a client that impersonates the user.
func (c *Cluster) ClientAs(user string, groups ...string) client.Client {
	c.t.Helper()
	config := rest.CopyConfig(c.backend.config())
	config.Impersonate = rest.ImpersonationConfig{UserName: user, Groups: groups}
	impersonator, err := client.New(config, client.Options{Scheme: c.Client.Scheme(), Mapper: c.Client.RESTMapper()})
	require.NoError(c.t, err)
	return impersonator
}
