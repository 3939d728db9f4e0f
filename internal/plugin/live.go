package plugin

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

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
