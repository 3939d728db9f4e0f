package plugin

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"
	"text/tabwriter"
	"time"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/internal/text"
)

const (
	redrawEvery = 200 * time.Millisecond

	// A wide character must not wrap a row, or the next redraw would start a line too low.
	noWrap, wrap = "\x1b[?7l", "\x1b[?7h"
	cursorUp     = "\x1b[%dA"
	clearBelow   = "\r\x1b[J"
)

// live is for a terminal: a table that is redrawn in place, under the notes.
type live struct {
	out     io.Writer
	size    func() (width, height int)
	stop    chan struct{}
	drawing sync.WaitGroup

	mu    sync.Mutex
	nodes map[string]progress
	notes []string
	drawn []string
}

func newLive(out io.Writer, size func() (width, height int)) *live {
	d := &live{out: out, size: size, stop: make(chan struct{}), nodes: map[string]progress{}}
	d.drawing.Go(func() {
		for {
			select {
			case <-time.After(redrawEvery):
				d.draw()
			case <-d.stop:
				d.draw()
				return
			}
		}
	})
	return d
}

func (d *live) update(p progress) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.nodes[p.Name] = p
}

func (d *live) note(line string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.notes = append(d.notes, time.Now().Format(time.TimeOnly)+" "+text.Line(line))
}

func (d *live) close() {
	close(d.stop)
	d.drawing.Wait()
}

func (d *live) draw() {
	d.mu.Lock()
	defer d.mu.Unlock()
	width, height := d.size()
	lines := layOut(time.Now(), slices.Collect(maps.Values(d.nodes)), width, height)
	if len(d.notes) == 0 && slices.Equal(lines, d.drawn) {
		return
	}
	var frame strings.Builder
	if up := rowsOf(d.drawn, width); up > 0 {
		fmt.Fprintf(&frame, cursorUp, up)
	}
	frame.WriteString(clearBelow)
	for _, note := range d.notes {
		frame.WriteString(note + "\n")
	}
	frame.WriteString(noWrap + strings.Join(lines, "\n") + "\n" + wrap)
	_, _ = io.WriteString(d.out, frame.String()) // there is nowhere to report a terminal that has gone
	d.notes, d.drawn = nil, lines
}

// rowsOf allows for a terminal that has been made narrower, and has wrapped what was drawn before.
func rowsOf(lines []string, width int) int {
	rows := 0
	for _, line := range lines {
		rows += max((len([]rune(line))+width-1)/width, 1)
	}
	return rows
}

// layOut fits the nodes on two thirds of the screen, with those that need attention first.
func layOut(now time.Time, nodes []progress, width, height int) []string {
	slices.SortFunc(nodes, func(a, b progress) int { return cmp.Or(a.rank()-b.rank(), cmp.Compare(a.Name, b.Name)) })
	shown := nodes[:min(len(nodes), max(height*2/3-3, 1))]

	var buffer strings.Builder
	table := tabwriter.NewWriter(&buffer, 0, 0, 2, ' ', 0)
	row(table, "NODE", "PHASE", "SINCE", "PODS", "BLOCKED-BY", "DETAIL")
	for _, n := range shown {
		// The other columns take about this much, and the end of a name is what tells it from the rest.
		name := n.Name
		if room := max(width-42, 10); len(name) > room {
			name = "~" + name[len(name)-room+1:]
		}
		if n.ending == deleted || n.ending == cancelled {
			n.BlockedBy, n.Detail = "", nil
		}
		row(table, name, n.state(), n.age(now), n.pods(), cmp.Or(string(n.BlockedBy), "-"), n.detail(true))
	}
	_ = table.Flush() // into memory

	lines := strings.Split(strings.TrimRight(buffer.String(), "\n"), "\n")
	if hidden := len(nodes) - len(shown); hidden > 0 {
		lines = append(lines, fmt.Sprintf("and %d more", hidden))
	}
	if len(nodes) > 1 {
		lines = append(lines, tally(nodes))
	}
	for i := range lines {
		lines[i] = text.Clip(strings.TrimRight(lines[i], " "), width)
	}
	return lines
}

func (p progress) rank() int {
	switch {
	case p.ending != "":
		return 3
	case p.Phase.Disruptive():
		return 0
	case p.BlockedBy == v1alpha1.CauseConcurrency:
		return 2
	}
	return 1
}

// tally counts nodes by state, in the order in which the states first come.
func tally(nodes []progress) string {
	var states []string
	counts := map[string]int{}
	for _, n := range nodes {
		if counts[n.state()]++; counts[n.state()] == 1 {
			states = append(states, n.state())
		}
	}
	for i, state := range states {
		states[i] = fmt.Sprintf("%d %s", counts[state], state)
	}
	return text.Line(strings.Join(states, ", "))
}
