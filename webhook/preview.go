package webhook

import (
	"context"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/drain"
	"github.com/sundown-dev/sundown/internal/text"
)

// Past 4096 characters in all, the API server cuts each warning to 256 and drops the rest. Some of
// that allowance belongs to other webhooks.
const (
	maxWarning  = 256
	maxWarnings = 3500
)

// warnings says what the removal will lose; for a dry run, it gives the whole plan.
func (h *Handler) warnings(ctx context.Context, node *corev1.Node, settings v1alpha1.Settings, dryRun bool) []string {
	spec := settings.Drain
	snapshot, err := drain.Take(ctx, h.cached, node, drain.Settings{DrainSpec: spec, Namespace: h.namespace})
	if err != nil {
		return fit([]string{"no plan: " + err.Error()})
	}
	plan := drain.NewPlan(time.Now(), snapshot, drain.Progress{})

	var lines []string
	if dryRun {
		lines = summarize(plan)
	}
	if deadline, problem := v1alpha1.DeadlineFor(node, spec); problem != nil {
		lines = append(lines, problem.Error())
	} else if deadline != "" {
		lines = append(lines, "the deadline ("+deadline+") overrides disruption budgets and do-not-disrupt, and may shorten grace periods")
	}
	if !dryRun {
		return fit(lines, plan.Warnings)
	}
	localData, err := drain.LocalData(ctx, h.cached, node, settings.Provider)
	if err != nil {
		lines = append(lines, "local volumes were not checked: "+err.Error())
	}
	var blockers []string
	for _, b := range append(plan.Foreseen(), localData...) {
		blockers = append(blockers, fmt.Sprintf("would block (%s): %s", b.Cause, b.Message))
	}
	return fit(lines, blockers, plan.Warnings)
}

func summarize(plan drain.Plan) []string {
	var lines []string
	for _, row := range []struct {
		treatment drain.Treatment
		verb      string
	}{
		{drain.Evict, "would evict"}, {drain.Surge, "would surge"}, {drain.Wait, "would wait for"},
		{drain.Terminating, "would let stop"}, {drain.Stay, "would leave"},
	} {
		var names []string
		for i := range plan.Pods {
			if pod := &plan.Pods[i]; pod.Treatment == drain.Stay && row.treatment == drain.Stay {
				names = append(names, fmt.Sprintf("%s (%s)", pod, pod.Reason))
			} else if pod.Treatment == row.treatment {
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

// wrap breaks a long line in two rather than cutting it, since the way out comes last.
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
