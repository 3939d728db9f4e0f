package plugin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/await"
	"github.com/sundown-dev/sundown/drain"
	"github.com/sundown-dev/sundown/internal/roll"
	"github.com/sundown-dev/sundown/internal/text"
)

// finishedRollsShownFor keeps an old roll out of the status.
const finishedRollsShownFor = time.Hour

type rollStatus struct {
	Policy string `json:"policy"`
	v1alpha1.Roll
}

func rollsOf(policies []v1alpha1.TerminationPolicy) (rolls []rollStatus) {
	for i := range policies {
		if r := policies[i].Status.Roll; r.Running() || (r != nil && time.Since(r.Finished.Time) < finishedRollsShownFor) {
			rolls = append(rolls, rollStatus{policies[i].Name, *r})
		}
	}
	return rolls
}

// lines are the counts, and then what is missing.
func (r rollStatus) lines() []string {
	const maxMissing = 5
	if r.Finished != nil {
		return []string{fmt.Sprintf("Roll of policy %s: %d done, finished at %s", r.Policy, r.Done, drain.Clock(r.Finished.Time))}
	}
	summary := fmt.Sprintf("Roll of policy %s: %d done, %d leaving, %d waiting, %s owed", r.Policy, r.Done, r.Leaving, r.Waiting, text.Count(int(r.Owed), "replacement"))
	if key, noValue := strings.CutSuffix(r.Current, "="); noValue {
		summary += ", now at the nodes with no value for " + key
	} else if r.Current != "" {
		summary += ", now at " + r.Current
	}
	lines := []string{summary}
	for i := range r.Nodes {
		if entry := &r.Nodes[i]; entry.OwedSince != nil && len(lines) <= maxMissing {
			lines = append(lines, "  "+roll.Describe(entry))
		}
	}
	if r.Owed > maxMissing {
		lines = append(lines, fmt.Sprintf("  and %d more", r.Owed-maxMissing))
	}
	return lines
}

// checkMayWait refuses --wait-for-replacement where it would have no effect.
func (c *cluster) checkMayWait(ctx context.Context, node *corev1.Node) error {
	var policies v1alpha1.TerminationPolicyList
	name := node.Labels[v1alpha1.LabelPolicy]
	if err := c.List(ctx, &policies, client.MatchingFields{"metadata.name": name}); err != nil {
		return fmt.Errorf("--wait-for-replacement needs to read its policy: %w", err)
	}
	for i := range policies.Items {
		if why := roll.WhyNoneWaits(policies.Items[i].Spec.Settings); why != "" {
			return fmt.Errorf("policy %s has %s, so no replacement is waited for; change that, or leave out --wait-for-replacement", name, why)
		}
	}
	return nil
}

// missingTold holds the lines so far that say why a node has no replacement yet.
type missingTold map[string]bool

func (told missingTold) tell(entry *v1alpha1.RolledNode, show func(line string)) {
	if line := "node/" + entry.Name + " waits for its replacement: " + entry.Missing; entry.Missing != "" && !told[line] {
		told[line] = true
		show(line)
	}
}

// showMissing is for the nodes that have gone while others are still followed, and may be waiting behind them.
func (t *tracker) showMissing() {
	for _, r := range t.rolls {
		for i := range r.Nodes {
			if f := t.byName[r.Nodes[i].Name]; f != nil && f.outcome == deleted && f.node.UID == r.Nodes[i].UID {
				t.told.tell(&r.Nodes[i], t.display.note)
			}
		}
	}
}

// awaitReplacements is for nodes that have gone, as they were last seen.
func (a *app) awaitReplacements(ctx context.Context, c *cluster, gone []*corev1.Node, told missingTold) error {
	var owed []*corev1.Node
	var unknown error
	for _, node := range gone {
		switch state, err := v1alpha1.ReadState(node); {
		case err != nil || state.Removal == nil || state.Removal.DrainStarted.IsZero():
			unknown = errors.Join(unknown, fmt.Errorf("node %s went before its drain began, so no replacement was waited for; check its group", node.Name))
		case state.Removal.FailedReplacement:
			printLine(a.Out, "node/"+node.Name+" was itself a replacement that failed; kubectl sundown status shows what is still owed")
		default:
			owed = append(owed, node)
		}
	}
	err := cmp.Or(a.awaitOwed(ctx, c, owed, told), unknown)
	if err == nil && len(owed) == len(gone) {
		printLine(a.Out, "Every replacement is Ready.")
	}
	return err
}

// awaitOwed is for nodes that were in their policy's roll before they went. Each stays there until it is replaced.
func (a *app) awaitOwed(ctx context.Context, c *cluster, gone []*corev1.Node, told missingTold) error {
	_, err := await.For(ctx, await.Objects[*v1alpha1.TerminationPolicy](c, &v1alpha1.TerminationPolicyList{}), func(s await.State[*v1alpha1.TerminationPolicy]) (bool, error) {
		policies, replaced := s.List(), true
		for _, node := range gone {
			name := node.Labels[v1alpha1.LabelPolicy]
			i := slices.IndexFunc(policies, func(p *v1alpha1.TerminationPolicy) bool { return p.Name == name })
			if i < 0 || roll.WhyNoneWaits(policies[i].Spec.Settings) != "" {
				return false, fmt.Errorf("node %s has gone, but policy %s no longer waits for replacements, so it may have none", node.Name, name)
			}
			entry := policies[i].Status.Roll.Find(node.UID)
			if entry == nil || entry.ReplacedBy != nil {
				continue
			}
			replaced = false
			told.tell(entry, func(line string) { printLine(a.Out, line) })
		}
		return replaced, nil
	})
	return err
}

// rollPrinter prints a policy's roll whenever it reads differently.
type rollPrinter struct {
	print func(line string)
	shown map[string]string
}

func (p *rollPrinter) show(rolls []rollStatus) {
	slices.SortStableFunc(rolls, func(a, b rollStatus) int { return cmp.Compare(a.Policy, b.Policy) })
	for _, r := range rolls {
		lines := r.lines()
		if joined := strings.Join(lines, "\n"); joined != p.shown[r.Policy] {
			p.shown[r.Policy] = joined
			for _, line := range lines {
				p.print(line)
			}
		}
	}
}
