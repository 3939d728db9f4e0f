package main

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/sundown-dev/sundown/hack/programs"
)

const (
	baselineDir = "hack/compat/released"
	apiFile     = "go-api.txt"
	surfaceFile = "surface.txt"
)

func main() {
	renew := flag.Bool("renew", false, "make the working tree the baseline")
	flag.Parse()
	if err := run(*renew); err != nil {
		fmt.Fprintln(os.Stderr, "compat:", err)
		os.Exit(1)
	}
}

func run(renew bool) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	root, err := programs.Root()
	if err != nil {
		return err
	}
	apidiff, err := installAPIDiff(ctx, root)
	if err != nil {
		return err
	}
	m, err := loadModule(ctx, root)
	if err != nil {
		return err
	}
	surface, err := readSurface(ctx, m)
	if err != nil {
		return err
	}
	if renew {
		return writeBaseline(ctx, apidiff, m, surface)
	}
	return compare(ctx, apidiff, m, surface)
}

func compare(ctx context.Context, apidiff apiDiff, m *module, surface []string) error {
	releasedAPI, apiErr := os.ReadFile(filepath.Join(m.dir, baselineDir, apiFile))
	releasedSurface, surfaceErr := os.ReadFile(filepath.Join(m.dir, baselineDir, surfaceFile))
	if err := errors.Join(apiErr, surfaceErr); err != nil {
		return err
	}
	broken, err := apidiff.changes(ctx, string(releasedAPI), m, "-incompatible")
	if err != nil {
		return err
	}
	for _, entry := range lost(lines(string(releasedSurface)), surface) {
		broken = append(broken, "- lost: "+entry)
	}
	if len(broken) > 0 {
		return fmt.Errorf("these changes break users of the last release; keep the old beside the new:\n%s", strings.Join(broken, "\n"))
	}
	return nil
}

func writeBaseline(ctx context.Context, apidiff apiDiff, m *module, surface []string) error {
	api, err := declarations(m)
	if err != nil {
		return err
	}
	// Whatever the declarations leave out would go unprotected.
	missed, err := apidiff.changes(ctx, api, m)
	if err != nil {
		return err
	}
	missed = slices.DeleteFunc(missed, func(line string) bool {
		return line == "Compatible changes:" || slices.ContainsFunc(m.packages, func(p listedPackage) bool {
			return !p.importable() && line == "- package "+p.ImportPath+": added"
		})
	})
	if len(missed) > 0 {
		return fmt.Errorf("the new baseline differs from the code that it was made from; fix hack/compat/declarations.go:\n%s", strings.Join(missed, "\n"))
	}
	return errors.Join(
		writeFile(filepath.Join(m.dir, baselineDir, apiFile), api),
		writeFile(filepath.Join(m.dir, baselineDir, surfaceFile), strings.Join(surface, "\n")+"\n"))
}

func lost(released, current []string) []string {
	return slices.DeleteFunc(slices.Clone(released), func(entry string) bool { return slices.Contains(current, entry) })
}

func lines(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == '\n' || r == '\r' })
}

func writeFile(path, content string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(content), 0o644)
}

// output runs a program in a folder, and returns its standard output.
func output(ctx context.Context, dir, program string, args ...string) (string, error) {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.Stderr = dir, &stderr
	stdout, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", cmd, err, &stderr)
	}
	return string(stdout), nil
}
