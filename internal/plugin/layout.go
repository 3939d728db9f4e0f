package plugin

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/internal/text"
)

// Columns are budgeted at their widest, gaps included, so that none comes and goes as the nodes move on.
const (
	essentialWidth = len("  terminable  PODS  DisruptionBudget")
	sinceWidth     = len("  10m30s")
	minNameWidth   = 8
	minDetailWidth = 20
)

// layOut fits the nodes on two thirds of the screen, with those that need attention first. A narrow screen
// loses the detail, then the time, then part of the names.
func layOut(now time.Time, nodes []progress, width, height int) []string {
	slices.SortFunc(nodes, func(a, b progress) int { return cmp.Or(a.rank()-b.rank(), cmp.Compare(a.Name, b.Name)) })
	shown := nodes[:min(len(nodes), max(height*2/3-3, 1))]
	names, nameWidth := shortNames(nodes, max(width-essentialWidth, minNameWidth))
	spare := width - essentialWidth - nameWidth

	var buffer strings.Builder
	table := tabwriter.NewWriter(&buffer, 0, 0, 2, ' ', 0)
	add := func(name, phase, since, pods, blockedBy, detail string) {
		switch {
		case spare >= sinceWidth+minDetailWidth:
			row(table, name, phase, since, pods, blockedBy, detail)
		case spare >= sinceWidth:
			row(table, name, phase, since, pods, blockedBy)
		default:
			row(table, name, phase, pods, blockedBy)
		}
	}
	add("NODE", "PHASE", "SINCE", "PODS", "BLOCKED-BY", "DETAIL")
	for i, n := range shown {
		if n.outcome == deleted || n.outcome == cancelled {
			add(names[i], n.state(), "-", "-", "-", "-")
		} else {
			add(names[i], n.state(), n.age(now), n.pods(), cmp.Or(string(n.BlockedBy), "-"), n.detail(true))
		}
	}
	_ = table.Flush() // into memory

	lines := strings.Split(strings.TrimRight(buffer.String(), "\n"), "\n")
	if hidden := len(nodes) - len(shown); hidden > 0 {
		lines = append(lines, fmt.Sprintf("and %d more", hidden))
	}
	if len(nodes) > 1 {
		lines = append(lines, countByState(nodes))
	}
	for i := range lines {
		lines[i] = text.Clip(strings.TrimRight(lines[i], " "), width)
	}
	return lines
}

// shortNames fits the names in room, keeping what tells them apart: the end of the host name, not the domain.
func shortNames(nodes []progress, room int) (names []string, widest int) {
	for _, n := range nodes {
		name := n.Name
		if len(name) > room {
			name, _, _ = strings.Cut(name, ".")
		}
		if len(name) > room {
			name = "~" + name[len(name)-room+1:]
		}
		names, widest = append(names, name), max(widest, len(name))
	}
	return names, widest
}

func (p progress) rank() int {
	switch {
	case p.outcome != "":
		return 3
	case p.Phase.Disruptive():
		return 0
	case p.BlockedBy == v1alpha1.CauseConcurrency:
		return 2
	}
	return 1
}

// countByState counts nodes by state, in the order in which the states first come.
func countByState(nodes []progress) string {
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
