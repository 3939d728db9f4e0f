package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

var (
	// flagLine matches "  -name" of package flag, and cobra's "  -n, --name" and "      --name".
	flagLine     = regexp.MustCompile(`(?m)^(?:  -([\w-]+)(?:\s|$)|  (-\w), --([\w-]+)| {6}--([\w-]+))`)
	commandsList = regexp.MustCompile(`(?s)Available Commands:\n(.*?)\n\n`)
)

// readFlags asks the built programs, so that it sees the flags that libraries add too.
func readFlags(ctx context.Context, root string) (entries []string, err error) {
	bin, err := os.MkdirTemp("", "sundown-compat-")
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(bin)) }()
	if _, err := output(ctx, root, "go", "build", "-ldflags=-s -w", "-o", bin, "./cmd/..."); err != nil {
		return nil, err
	}
	for commands := [][]string{{"sundown"}, {"sundown", "uninstall"}, {"kubectl-sundown"}}; len(commands) > 0; commands = commands[1:] {
		command := commands[0]
		help, err := exec.CommandContext(ctx, filepath.Join(bin, command[0]), slices.Concat(command[1:], []string{"--help"})...).CombinedOutput()
		if err != nil {
			return nil, fmt.Errorf("%s --help: %w\n%s", strings.Join(command, " "), err, help)
		}
		entries = append(entries, fmt.Sprintf("command %s", strings.Join(command, " ")))
		for _, name := range flagsIn(string(help)) {
			entries = append(entries, fmt.Sprintf("flag %s %s", strings.Join(command, " "), name))
		}
		for _, name := range subcommandsIn(string(help)) {
			commands = append(commands, slices.Concat(command, []string{name}))
		}
	}
	return entries, nil
}

func flagsIn(help string) (names []string) {
	// The flags that every verb inherits are listed once, with the root.
	own, _, _ := strings.Cut(help, "Global Flags:")
	for _, match := range flagLine.FindAllStringSubmatch(own, -1) {
		names = append(names, "--"+match[1]+match[3]+match[4])
		if match[2] != "" {
			names = append(names, match[2])
		}
	}
	return names
}

func subcommandsIn(help string) (names []string) {
	if list := commandsList.FindStringSubmatch(help); list != nil {
		for _, line := range lines(list[1]) {
			name, _, _ := strings.Cut(strings.TrimSpace(line), " ")
			names = append(names, name)
		}
	}
	return names
}
