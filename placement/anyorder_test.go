package placement_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sundown-dev/sundown/placement"
)

// world is a cluster small enough to try every order and every choice in. Node 0 is the one that goes.
// It has scheduling rules of its own, which share no code with the package.
type world struct {
	cores, zones []int
	apps         []app
	pods         []replica
}

type app struct {
	cores, skew         int
	port                bool
	avoids              int
	avoidKey, spreadKey string
}

// replica is on node 0 until it has moved.
type replica struct{ app, node int }

func (w *world) domain(key string, node int) int {
	if key == zoneKey {
		return w.zones[node]
	}
	return node
}

func (w *world) takes(node, index int) bool {
	a, free := w.apps[index], w.cores[node]
	counts := map[int]int{}
	for _, p := range w.pods {
		if p.node == 0 {
			continue
		}
		other := w.apps[p.app]
		near := func(key string) bool { return key != "" && w.domain(key, node) == w.domain(key, p.node) }
		if a.port && other.port && p.node == node || a.avoids == p.app && near(a.avoidKey) || other.avoids == index && near(other.avoidKey) {
			return false
		}
		if p.node == node {
			free -= other.cores
		}
		if p.app == index {
			counts[w.domain(a.spreadKey, p.node)]++
		}
	}
	for other := range w.cores {
		if a.spreadKey != "" && counts[w.domain(a.spreadKey, node)]+1-counts[w.domain(a.spreadKey, other)] > a.skew {
			return false
		}
	}
	return free >= a.cores
}

// canStrand reports whether some order and some choices end with pods that no node takes.
func (w *world) canStrand() bool {
	waiting, stuck := false, true
	for i, p := range w.pods {
		if p.node != 0 {
			continue
		}
		waiting = true
		for node := 1; node < len(w.cores); node++ {
			if !w.takes(node, p.app) {
				continue
			}
			stuck = false
			w.pods[i].node = node
			stranded := w.canStrand()
			w.pods[i].node = 0
			if stranded {
				return true
			}
		}
	}
	return waiting && stuck
}

func randomWorld(r *rand.Rand) *world {
	w := &world{}
	for range 3 + r.IntN(3) {
		w.cores, w.zones = append(w.cores, 4+r.IntN(8)), append(w.zones, r.IntN(3))
	}
	keys := []string{"", "", "", hostKey, zoneKey}
	for range 3 {
		w.apps = append(w.apps, app{
			cores: 1 + r.IntN(4), port: r.IntN(6) == 0, avoids: r.IntN(3), avoidKey: keys[r.IntN(5)],
			skew: 1 + r.IntN(2), spreadKey: keys[r.IntN(5)],
		})
	}
	for range r.IntN(6) {
		if p := (replica{r.IntN(3), 1 + r.IntN(len(w.cores)-1)}); w.takes(p.node, p.app) {
			w.pods = append(w.pods, p)
		}
	}
	for range 1 + r.IntN(4) {
		w.pods = append(w.pods, replica{app: r.IntN(3)})
	}
	return w
}

func (w *world) cluster() (c placement.Cluster) {
	for i, cores := range w.cores {
		c.Nodes = append(c.Nodes, node(fmt.Sprint(i), zone(fmt.Sprint(w.zones[i])), has(fmt.Sprint("cpu=", cores))))
	}
	for i, r := range w.pods {
		a := w.apps[r.app]
		p := pod(fmt.Sprint(r.app, "-", i), fmt.Sprint(r.node), fmt.Sprint("cpu=", a.cores))
		if a.port {
			port(80, "", "")(&p)
		}
		if a.avoidKey != "" {
			avoids(fmt.Sprint(a.avoids), a.avoidKey)(&p)
		}
		if a.spreadKey != "" {
			spreads(a.spreadKey, int32(a.skew))(&p)
		}
		c.Pods = append(c.Pods, p)
	}
	return c
}

func TestAFitHoldsForEveryOrderAndChoice(t *testing.T) {
	safe, allowed := 0, 0
	for seed := range uint64(5000) {
		w := randomWorld(rand.New(rand.NewPCG(seed, 0)))
		cluster := w.cluster()
		misfits := placement.NewModel(cluster).Fit("0", true)
		require.Equal(t, w.cluster(), cluster, "seed %d: the cluster was written", seed)
		slices.Reverse(cluster.Nodes)
		slices.Reverse(cluster.Pods)
		require.Equal(t, misfits, placement.NewModel(cluster).Fit("0", true), "seed %d: the order of a list matters", seed)

		if w.canStrand() {
			require.NotEmpty(t, misfits, "seed %d: %+v", seed, w)
			continue
		}
		safe++
		if len(misfits) == 0 {
			allowed++
		}
	}
	t.Logf("let %d of %d safe nodes go", allowed, safe)
	require.Greater(t, allowed, safe*3/4, "too many nodes stay that could go")
}
