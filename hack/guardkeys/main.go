package main

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/sundown-dev/sundown/api/v1alpha1"
)

// keyList matches a list of keys that an expression goes through, and the start of what it does with each.
var keyList = regexp.MustCompile(`\['sundown\.dev/[^\]]*\](\.(exists|all)\(k,\s[^\n]*?(label|annotation)s)`)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "guardkeys:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	if len(args) != 1 {
		return errors.New("usage: guardkeys GUARD.yaml")
	}
	guard, err := os.ReadFile(args[0])
	if err != nil {
		return err
	}
	if found := len(keyList.FindAll(guard, -1)); found != 4 {
		return fmt.Errorf("%s has %d lists of keys, and should have 4", args[0], found)
	}
	return os.WriteFile(args[0], []byte(keyList.ReplaceAllStringFunc(string(guard), rewrite)), 0o644)
}

// rewrite lists every guarded key for `exists`, which picks the writes to look at, and Sundown's own for `all`.
func rewrite(match string) string {
	parts := keyList.FindStringSubmatch(match)
	rest, guarded, place := parts[1], parts[2] == "exists", v1alpha1.Place(parts[3])
	var names []string
	for _, key := range v1alpha1.NodeKeys() {
		if key.Place == place && (key.Writer == v1alpha1.SundownAlone || (guarded && key.Writer != v1alpha1.Anyone)) {
			names = append(names, "'"+key.Name+"'")
		}
	}
	var lines []string
	for line := range slices.Chunk(names, 4) {
		lines = append(lines, strings.Join(line, ", "))
	}
	return "[" + strings.Join(lines, ",\n        ") + "]" + rest
}
