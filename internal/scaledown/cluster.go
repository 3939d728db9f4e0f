package scaledown

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sundown-dev/sundown/drain"
	"github.com/sundown-dev/sundown/internal/fit"
)

// Cluster keeps an index of a cache. An event only notes what is stale, and that is read again when
// a model is next asked for. So it costs next to nothing while nobody asks.
type Cluster struct {
	cached client.Reader
	// index is nil until the first model.
	index *fit.Index

	// mu guards the rest, so that events never wait for a model.
	mu          sync.Mutex
	staleNodes  sets.Set[string]
	staleClaims sets.Set[types.NamespacedName]
	departures  []departure // the oldest first
}

// NewCluster returns a Cluster that has read nothing yet.
func NewCluster(cached client.Reader) *Cluster {
	return &Cluster{cached: cached, staleNodes: sets.New(""), staleClaims: sets.New[types.NamespacedName]()}
}

func (c *Cluster) nodeChanged(name string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.staleNodes.Insert(name)
}

func (c *Cluster) claimChanged(claim types.NamespacedName) {
	c.mu.Lock()
	defer c.mu.Unlock()
	// Many claims at once are cheaper to forget than to keep for a model that may never be asked for.
	if c.staleClaims.Insert(claim); c.staleClaims.Len() > maxStaleClaims {
		c.staleClaims = sets.New(everyClaim)
	}
}

const maxStaleClaims = 10_000

var everyClaim = types.NamespacedName{}

// podChanged takes the pod before and after an event. One of them may be nil.
func (c *Cluster) podChanged(before, after *corev1.Pod) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, pod := range []*corev1.Pod{before, after} {
		if pod != nil {
			c.staleNodes.Insert(pod.Spec.NodeName)
		}
	}
	if before == nil {
		c.noteReplacement(after)
	} else if d, departs := departureOf(before, after); departs {
		c.departures = append(c.departures, departure{d, metav1.GetControllerOfNoCopy(before).UID, time.Now()})
	}
	c.expire()
}

// changesWithTime reports whether the model will change even if no event comes.
func (c *Cluster) changesWithTime() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.departures) > 0 || c.staleNodes.Len() > 0
}

// Model returns the cluster as the cache has it now; see fit.Index.Model. Calls must not overlap.
func (c *Cluster) Model(ctx context.Context, spared ...string) (*fit.Model, error) {
	if err := c.refresh(ctx); err != nil {
		return nil, err
	}
	return c.index.Model(spared...), nil
}

func (c *Cluster) refresh(ctx context.Context) error {
	c.mu.Lock()
	c.expire()
	nodes, claims, departures := c.staleNodes, c.staleClaims, slices.Clone(c.departures)
	c.staleNodes, c.staleClaims = sets.New[string](), sets.New[types.NamespacedName]()
	c.mu.Unlock()

	if c.index == nil || claims.Has(everyClaim) {
		var all corev1.NodeList
		if err := c.cached.List(ctx, &all); err != nil {
			c.index = nil
			return fmt.Errorf("list the nodes: %w", err)
		}
		for i := range all.Items {
			nodes.Insert(all.Items[i].Name)
		}
		nodes.Insert("")
		c.index = fit.NewIndex()
	} else if claims.Len() > 0 {
		nodes.Insert(c.index.Users(claims)...)
	}
	departed := map[string][]fit.Departure{}
	for _, d := range departures {
		departed[d.Pod.Spec.NodeName] = append(departed[d.Pod.Spec.NodeName], d.Departure)
	}
	for name := range nodes {
		if err := c.read(ctx, name, departed[name]); err != nil {
			c.index = nil // what was stale is no longer known
			return err
		}
	}
	return nil
}

func (c *Cluster) read(ctx context.Context, name string, departed []fit.Departure) error {
	node := &corev1.Node{}
	if err := c.cached.Get(ctx, client.ObjectKey{Name: name}, node); apierrors.IsNotFound(err) {
		node = nil
	} else if err != nil {
		return fmt.Errorf("read node %s: %w", name, err)
	}
	listed, err := drain.PodsOn(ctx, c.cached, name)
	pods := make([]*corev1.Pod, len(listed))
	for i := range listed {
		pods[i] = &listed[i]
	}
	c.index.Update(name, node, pods, departed, storage{ctx, c.cached})
	return err
}

// storage takes what it cannot read for missing. A pod with such a claim fits nowhere, and such a node has no attach limit.
type storage struct {
	ctx    context.Context
	cached client.Reader
}

func (s storage) VolumeOf(name types.NamespacedName) *corev1.PersistentVolume {
	claim, volume := &corev1.PersistentVolumeClaim{}, &corev1.PersistentVolume{}
	if s.cached.Get(s.ctx, name, claim) != nil || s.cached.Get(s.ctx, client.ObjectKey{Name: claim.Spec.VolumeName}, volume) != nil {
		return nil
	}
	return volume
}

func (s storage) AttachLimits(node string) map[string]int32 {
	var drivers storagev1.CSINode
	if s.cached.Get(s.ctx, client.ObjectKey{Name: node}, &drivers) != nil {
		return nil
	}
	limits := map[string]int32{}
	for _, driver := range drivers.Spec.Drivers {
		if driver.Allocatable != nil && driver.Allocatable.Count != nil {
			limits[driver.Name] = *driver.Allocatable.Count
		}
	}
	return limits
}
