package plugin

import (
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/sundown-dev/sundown/api/v1alpha1"
)

const exitCodes = "Exits 0 when all are gone (or already were), 2 if a removal was cancelled, 3 on a timeout, 1 on an error."

func (a *app) wait() *cobra.Command {
	var (
		f    followOptions
		goal string
	)
	goals := []string{"deleted"}
	for _, phase := range v1alpha1.Phases() {
		goals = append(goals, string(phase))
	}
	cmd := &cobra.Command{
		Use:     "wait (NODE... | -l SELECTOR)",
		Short:   "Follow nodes until they are gone, or have reached a phase",
		Long:    "Follow nodes until they are gone, or have reached a phase.\n\n" + exitCodes,
		Example: "  kubectl sundown wait worker-1 --for=drained --timeout=10m",
		Args:    a.requireNodes,
		RunE: func(cmd *cobra.Command, args []string) error {
			switch phase := v1alpha1.Phase(v1alpha1.Normalize(goal)); {
			case phase == "deleted" || phase == "delete": // the second is kubectl wait's word
				f.goal = untilPhase("")
			case slices.Contains(v1alpha1.Phases(), phase):
				f.goal, f.phase = untilPhase(phase), phase
			default:
				return fmt.Errorf("--for=%q: choose from %v", goal, goals)
			}
			return a.follow(cmd.Context(), args, f)
		},
	}
	cmd.Flags().StringVar(&goal, "for", "deleted", "The `phase` to wait for; a later one counts too")
	_ = cmd.RegisterFlagCompletionFunc("for", cobra.FixedCompletions(goals, cobra.ShellCompDirectiveNoFileComp)) // the flag exists
	timeoutFlag(cmd, &f.timeout)
	f.script = scriptFlags(cmd)
	return cmd
}

func timeoutFlag(cmd *cobra.Command, timeout *time.Duration) {
	cmd.Flags().DurationVar(timeout, "timeout", 0, "How long to follow, such as 10m; 0 means no limit. A removal continues after the timeout")
}
