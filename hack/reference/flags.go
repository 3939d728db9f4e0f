package main

import (
	"context"
	"fmt"
	"os/exec"
	"regexp"
	"strings"

	"k8s.io/cli-runtime/pkg/genericiooptions"

	"github.com/sundown-dev/sundown/internal/placeholder"
	"github.com/sundown-dev/sundown/internal/plugin"
)

var (
	// goFlag matches one flag in the help of package flag: its name, its meaning and its default.
	goFlag = regexp.MustCompile(`(?m)^  -([\w-]+).*\n\s+(.*?)(?: \(default "?(.*?)"?\))?$`)
	// cobraFlag does so in cobra's.
	cobraFlag = regexp.MustCompile(`(?m)^ +((?:-\w, )?--[\w-]+)(?: \S+)?  +(.*?)(?: \(default "?(.*?)"?\))?$`)
	cobraVerb = regexp.MustCompile(`(?m)^  ([a-z]+)  +[A-Z]`)
)

func controllerFlags(ctx context.Context) (string, error) {
	help, err := exec.CommandContext(ctx, "go", "run", "./cmd/sundown", "--help").CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("sundown --help: %w\n%s", err, help)
	}
	table := header("flag", "default", "meaning")
	for _, flag := range goFlag.FindAllStringSubmatch(string(help), -1) {
		byDefault := code(flag[3])
		if flag[3] == placeholder.DefaultImage {
			byDefault = "the `pause` image of Kubernetes"
		}
		table += row(code("--"+flag[1]), byDefault, flag[2])
	}
	return table, nil
}

func pluginFlags(ctx context.Context) (body string, err error) {
	verbs, err := pluginHelp(ctx)
	if err != nil {
		return "", err
	}
	for _, verb := range cobraVerb.FindAllStringSubmatch(verbs, -1) {
		if verb[1] == "help" {
			continue
		}
		help, err := pluginHelp(ctx, verb[1])
		if err != nil {
			return "", err
		}
		own, _, _ := strings.Cut(help, "\nGlobal Flags:")
		_, own, _ = strings.Cut(own, "\nFlags:")
		body += "\n### kubectl sundown " + verb[1] + "\n\n" + header("flag", "default", "meaning")
		for _, flag := range cobraFlag.FindAllStringSubmatch(own, -1) {
			if flag[1] != "-h, --help" {
				body += row(code(flag[1]), code(flag[3]), flag[2])
			}
		}
	}
	return body + "\n", nil
}

func pluginHelp(ctx context.Context, verb ...string) (string, error) {
	var help strings.Builder
	if exit := plugin.Run(ctx, append(verb, "--help"), genericiooptions.IOStreams{Out: &help, ErrOut: &help}); exit != plugin.ExitOK {
		return "", fmt.Errorf("the plugin's help for %v: %s", verb, &help)
	}
	return help.String(), nil
}
