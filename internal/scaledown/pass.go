package scaledown

import (
	"cmp"
	"context"
	"maps"
	"reflect"
	"slices"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/sundown-dev/sundown/controllers/room"
)

const (
	// Nodes often come due together, and the emptiest must go first. So a pass waits until none has come
	// for gatherQuiet, but no longer than gatherAtMost.
	gatherQuiet, gatherAtMost = 200 * time.Millisecond, 2 * time.Second
	// The pause after a pass is so many times what it took: a short one if the candidates have changed, and
	// a long one if only the rest of the cluster has. That bounds the share of a core, whatever the size.
	shortPause, longPause             = 10, 100
	minLongPause, maxLongPause        = time.Second, 30 * time.Second
	maxShortPause, taintsAppearWithin = 5 * time.Second, 5 * time.Second
)

// schedule says when the next pass is due.
type schedule struct {
	timer   *time.Timer
	running bool
	// firstUrgent and lastUrgent are when the candidates first and last changed since a pass began; zero if they have not.
	firstUrgent, lastUrgent time.Time
	stale                   bool
	ended                   time.Time
	took                    time.Duration
	// untaintedSince is since when some chosen node has lacked its taint.
	untaintedSince time.Time
}

// planSoon, planLater and arm are called with p.mu held.
func (p *Planner) planSoon() {
	p.passes.lastUrgent = time.Now()
	p.passes.firstUrgent = cmp.Or(p.passes.firstUrgent, p.passes.lastUrgent)
	p.arm()
}

func (p *Planner) planLater() {
	if !p.passes.stale {
		p.passes.stale = true
		p.arm()
	}
}

func (p *Planner) arm() {
	s := &p.passes
	var wait time.Duration
	switch {
	case s.running || len(p.candidates) == 0:
		return
	case !s.firstUrgent.IsZero():
		gathered := min(time.Until(s.lastUrgent.Add(gatherQuiet)), time.Until(s.firstUrgent.Add(gatherAtMost)))
		wait = max(gathered, time.Until(s.ended.Add(min(shortPause*s.took, maxShortPause))))
	case s.stale:
		wait = max(gatherQuiet, time.Until(s.ended.Add(min(max(longPause*s.took, minLongPause), maxLongPause))))
	default:
		return
	}
	if wait = max(wait, time.Millisecond); s.timer == nil {
		s.timer = time.AfterFunc(wait, p.pass)
	} else {
		s.timer.Reset(wait)
	}
}

// pass answers every candidate, and wakes those whose answer has changed.
func (p *Planner) pass() {
	p.mu.Lock()
	if p.passes.running {
		p.mu.Unlock()
		return
	}
	p.passes.running, p.passes.stale, p.passes.firstUrgent = true, false, time.Time{}
	candidates := slices.Collect(maps.Values(p.candidates))
	p.mu.Unlock()

	answers, took, err := p.choose(candidates)
	if err != nil {
		log.Log.Error(err, "cannot choose the nodes to scale down")
	}

	p.mu.Lock()
	defer p.mu.Unlock()
	p.passes.running, p.passes.ended, p.passes.took = false, time.Now(), took
	p.passes.stale = p.passes.stale || err != nil || p.cluster.changesWithTime()
	p.awaitTaints(candidates, answers)
	for _, c := range candidates {
		answer, answered := answers[c.Node]
		// If the question has changed meanwhile, another pass is due.
		now, still := p.candidates[c.Node]
		if answered && still && now.Empty == c.Empty && now.Keep == c.Keep && !reflect.DeepEqual(answer, p.answers[c.Node]) {
			p.answers[c.Node] = answer
			p.wake(c.Node)
		}
	}
	p.arm()
}

func (p *Planner) choose(candidates []Candidate) (answers map[string]room.Answer, took time.Duration, err error) {
	names := Sort(candidates)
	p.checking.Lock()
	model, err := p.model(context.Background(), names...) // a cache that has filled never blocks
	p.checking.Unlock()
	if err != nil {
		return nil, 0, err
	}
	started := time.Now()
	// A candidate that has taken its step is about to be withdrawn.
	answers = Choose(model, slices.DeleteFunc(slices.Clone(candidates), func(c Candidate) bool { return !model.InService(c.Node) }))
	return answers, time.Since(started), nil
}

// awaitTaints lets no pod move while it could land on another chosen node. A node whose write is refused holds up the rest only for a while.
func (p *Planner) awaitTaints(candidates []Candidate, answers map[string]room.Answer) {
	var untainted []string
	for _, c := range candidates {
		if answer, answered := answers[c.Node]; answered && answer.Chosen() && !c.Tainted {
			untainted = append(untainted, c.Node)
		}
	}
	s := &p.passes
	if s.untaintedSince = cmp.Or(s.untaintedSince, time.Now()); len(untainted) == 0 {
		s.untaintedSince = time.Time{}
	}
	if len(untainted) == 0 || time.Since(s.untaintedSince) > taintsAppearWithin {
		return
	}
	for _, c := range candidates {
		if answer, answered := answers[c.Node]; answered && answer.Yes() && !c.Empty && !slices.Equal(untainted, []string{c.Node}) {
			answers[c.Node] = room.Answer{NotAlone: true}
			p.planSoon()
		}
	}
}
