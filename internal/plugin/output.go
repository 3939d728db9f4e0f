package plugin

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"sigs.k8s.io/yaml"

	"github.com/sundown-dev/sundown/internal/text"
)

// format is the value of -o.
type format struct {
	chosen  string
	allowed []string
}

func outputFlag(cmd *cobra.Command, allowed ...string) *format {
	f := &format{allowed: allowed}
	cmd.Flags().VarP(f, "output", "o", "Output format: "+strings.Join(allowed, ", "))
	// This fails only for a flag that does not exist.
	_ = cmd.RegisterFlagCompletionFunc("output", cobra.FixedCompletions(allowed, cobra.ShellCompDirectiveNoFileComp))
	return f
}

func (f *format) String() string { return f.chosen }
func (f *format) Type() string   { return "format" }

func (f *format) Set(value string) error {
	if f.chosen = strings.ToLower(value); !slices.Contains(f.allowed, f.chosen) {
		return fmt.Errorf("choose from %s", strings.Join(f.allowed, ", "))
	}
	return nil
}

func (f *format) structured() bool { return f.chosen == "json" || f.chosen == "yaml" }

func encode[T statusReport | nodeStatus | planReport | scaleDownReport | triggerReport | followReport](w io.Writer, f *format, value T) error {
	data, err := json.MarshalIndent(value, "", "    ")
	if data = append(data, '\n'); err == nil && f.chosen == "yaml" {
		data, err = yaml.JSONToYAML(data)
		data = append([]byte("---\n"), data...)
	}
	if err == nil {
		_, err = w.Write(data)
	}
	return err
}

// row writes one line of a table.
func row(w io.Writer, cells ...string) {
	clean := make([]string, len(cells))
	for i, cell := range cells {
		clean[i] = text.Line(cell)
	}
	_, _ = fmt.Fprintln(w, strings.TrimRight(strings.Join(clean, "\t"), "\t"))
}
