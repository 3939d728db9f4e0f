package webhook

import (
	"context"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/drain"
	"github.com/sundown-dev/sundown/internal/preview"
	"github.com/sundown-dev/sundown/internal/text"
	"github.com/sundown-dev/sundown/placement"
)

// Past 4096 characters in all, the API server cuts each warning to 256 and drops the rest. Some of
// that allowance belongs to other webhooks.
const (
	maxWarning  = 256
	maxWarnings = 3500
)

// warnings says what the removal will lose, and what keeps it from starting; for a dry run, it gives the whole plan.
func (h *Handler) warnings(ctx context.Context, node *corev1.Node, policy *v1alpha1.TerminationPolicy, dryRun bool) []string {
	p, err := preview.Take(ctx, h.cached, node, policy, h.namespace)
	if err != nil {
		return fit([]string{"no plan: " + err.Error()})
	}
	lines := append(p.Notes, h.warnIfShort(ctx, node, policy)...)
	if p.Deadline != "" {
		lines = append(lines, "the deadline ("+p.Deadline+") overrides disruption budgets and do-not-disrupt, and may shorten grace periods")
	}
	if !dryRun {
		return fit(append(describe("will block", p.NeverStarts()), lines...), p.Plan.Warnings)
	}
	blockers, err := p.Blockers(ctx, h.cached, func() (*placement.Model, error) { return h.model(ctx) })
	if err != nil {
		lines = append(lines, "not everything was checked: "+err.Error())
	}
	return fit(append(summarize(p.Plan), lines...), describe("would block", blockers), p.Plan.Warnings)
}

// model is built for one dry run at a time, since it covers the whole cluster.
func (h *Handler) model(ctx context.Context) (*placement.Model, error) {
	if err := h.modelling.Acquire(ctx, 1); err != nil {
		return nil, fmt.Errorf("too many dry runs at once to see whether the pods fit elsewhere: %w", err)
	}
	defer h.modelling.Release(1)
	cluster, err := placement.Read(ctx, h.cached)
	if err != nil {
		return nil, err
	}
	return placement.NewModel(cluster), nil
}

func describe(verb string, blockers []drain.Blocker) []string {
	var lines []string
	for _, b := range blockers {
		lines = append(lines, fmt.Sprintf("%s (%s): %s", verb, b.Cause, b.Message))
	}
	return lines
}

func summarize(plan drain.Plan) []string {
	var lines []string
	for _, row := range []struct {
		treatment drain.Treatment
		stopsLast bool
		verb      string
	}{
		{drain.Evict, false, "would evict"}, {drain.Surge, false, "would surge"}, {drain.Wait, false, "would wait for"},
		{drain.Terminating, false, "would let stop"}, {drain.Stay, true, "would stop, last,"}, {drain.Stay, false, "would leave"},
	} {
		var names []string
		for i := range plan.Pods {
			switch pod := &plan.Pods[i]; {
			case pod.Treatment != row.treatment || pod.StopsLast != row.stopsLast:
			case pod.Treatment == drain.Stay && !pod.StopsLast:
				names = append(names, fmt.Sprintf("%s (%s)", pod, pod.Reason))
			default:
				names = append(names, pod.String())
			}
		}
		if len(names) == 0 {
			continue
		}
		line := func(few int) string {
			return fmt.Sprintf("%s %s: %s", row.verb, text.Count(len(names), "pod"), text.List(names, few))
		}
		few := min(len(names), 20)
		for few > 1 && len(line(few)) > maxWarning {
			few--
		}
		lines = append(lines, line(few))
	}
	if plan.Left() == 0 {
		lines = append(lines, "no pod has to leave")
	}
	if n := len(plan.Attachments); n > 0 {
		lines = append(lines, "would wait for "+text.Count(n, "volume")+" to detach")
	}
	return lines
}

// fit keeps the sections within the API server's limits. Each gets its share of what those before
// it left, so that many blockers cannot hide a loss, and says how many of its lines were left out.
func fit(sections ...[]string) []string {
	const moreBytes = 24
	var warnings []string
	room := maxWarnings
	for i, lines := range sections {
		share := room / (len(sections) - i)
		if i == 0 {
			share = room * 2 / 3 // the summary, which is short
		}
		for j, line := range lines {
			pieces := wrap(text.Line(line))
			size := len(strings.Join(pieces, ""))
			if size > share-moreBytes {
				warnings, room = append(warnings, fmt.Sprintf("and %d more like that", len(lines)-j)), room-moreBytes
				break
			}
			warnings, room, share = append(warnings, pieces...), room-size, share-size
		}
	}
	return warnings
}

// wrap breaks a long line in two rather than cutting it, since the fix comes last.
func wrap(line string) []string {
	if len(line) <= maxWarning {
		return []string{line}
	}
	cut := strings.LastIndexByte(line[:maxWarning], ' ')
	if cut <= 0 {
		return []string{text.Clip(line, maxWarning)}
	}
	return []string{line[:cut], text.Clip("..."+line[cut:], maxWarning)}
}
