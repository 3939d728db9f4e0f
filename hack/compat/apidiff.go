package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

const apidiffVersion = "v0.0.0-20261211212107-2c960c75c82f"

// apiDiff is the path of the program apidiff.
type apiDiff string

func installAPIDiff(ctx context.Context, root string) (apiDiff, error) {
	cache := cmp.Or(os.Getenv("SUNDOWN_CACHE"), ".cache")
	if !filepath.IsAbs(cache) {
		cache = filepath.Join(root, cache)
	}
	program := filepath.Join(cache, "apidiff-"+apidiffVersion, "apidiff")
	if _, err := os.Stat(program); err == nil {
		return apiDiff(program), nil
	}
	install := exec.CommandContext(ctx, "go", "install", "golang.org/x/exp/cmd/apidiff@"+apidiffVersion)
	install.Env = append(os.Environ(), "GOBIN="+filepath.Dir(program))
	if log, err := install.CombinedOutput(); err != nil {
		return "", fmt.Errorf("install apidiff: %w\n%s", err, log)
	}
	return apiDiff(program), nil
}

// changes returns apidiff's report on the step from the declarations to the module. It compiles the declarations
// with the module's own dependencies, so that an upgrade of those, or of Go, is no change.
func (a apiDiff) changes(ctx context.Context, declared string, m *module, flags ...string) (report []string, err error) {
	dir, err := os.MkdirTemp("", "sundown-compat-")
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	if err := unpack(declared, m, dir); err != nil {
		return nil, err
	}
	exported := filepath.Join(dir, "api.export")
	if _, err := output(ctx, dir, string(a), "-m", "-w", exported, m.path); err != nil {
		return nil, fmt.Errorf("compile the released API: %w", err)
	}
	// It exits with 0 whatever it finds.
	found, err := output(ctx, m.dir, string(a), append(flags, "-m", exported, m.path)...)
	return lines(found), err
}

// unpack makes a module of the declarations.
func unpack(declared string, m *module, dir string) error {
	for _, name := range []string{"go.mod", "go.sum"} {
		content, err := os.ReadFile(filepath.Join(m.dir, name))
		if err != nil {
			return err
		}
		if err := writeFile(filepath.Join(dir, name), string(content)); err != nil {
			return err
		}
	}
	for _, section := range strings.Split(declared, sectionMark)[1:] {
		folder, source, _ := strings.Cut(section, "\n")
		if err := writeFile(filepath.Join(dir, strings.TrimSpace(folder), "api.go"), source); err != nil {
			return err
		}
	}
	return nil
}
