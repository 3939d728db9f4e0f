package plugin

import (
	"io"
	"os"

	"golang.org/x/term"

	"github.com/sundown-dev/sundown/internal/text"
)

// progress is one node's current state.
type progress struct {
	nodeStatus
	outcome outcome
}

func (p progress) state() string {
	if p.outcome == cancelled {
		return string(cancelled)
	}
	return p.phase()
}

func (p progress) String() string {
	line := "node/" + p.Name + " " + p.state()
	if p.outcome == deleted || p.outcome == cancelled {
		return line
	}
	if p.PodsLeft != nil && *p.PodsLeft > 0 && p.Phase.Disruptive() {
		line += ", " + text.Count(*p.PodsLeft, "pod") + " left"
	}
	if p.BlockedBy != "" {
		line += ", blocked by " + string(p.BlockedBy)
	}
	return line
}

// display shows progress.
type display interface {
	update(progress)
	// note shows a line that stays.
	note(line string)
	close()
}

func newDisplay(out io.Writer) display {
	if file, ok := out.(*os.File); ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb" {
		return newLive(out, func() (width, height int) {
			if width, height, err := term.GetSize(int(file.Fd())); err == nil && width > 0 {
				return width, height
			}
			return 80, 24
		})
	}
	return &plain{out: out, last: map[string]string{}}
}

type silent struct{}

func (silent) update(progress) {}
func (silent) note(string)     {}
func (silent) close()          {}

// plain is for a pipe or a log: one line for each change.
type plain struct {
	out  io.Writer
	last map[string]string
}

func (d *plain) update(p progress) {
	if line := p.String(); line != d.last[p.Name] {
		d.last[p.Name] = line
		printLine(d.out, line)
	}
}

func (d *plain) note(line string) { printLine(d.out, line) }
func (d *plain) close()           {}
