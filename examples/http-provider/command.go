package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"time"

	"github.com/sundown-dev/sundown/provider/httpapi"
)

const keptOutputBytes = 300

// execute runs a command with no shell, and returns its output. Only the node's name, which has been
// validated, can be an argument: what a kubelet may choose freely goes in the environment.
func execute(ctx context.Context, timeout time.Duration, command []string, request httpapi.Request) (string, error) {
	labels, err := json.Marshal(request.Labels)
	if err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, command[0]) //nolint:gosec // The operator names the program.
	for _, arg := range command[1:] {
		cmd.Args = append(cmd.Args, strings.ReplaceAll(arg, "{node}", request.Node))
	}
	cmd.Env = append(os.Environ(),
		"SUNDOWN_NODE="+request.Node, "SUNDOWN_UID="+string(request.UID), "SUNDOWN_PROVIDER_ID="+request.ProviderID,
		"SUNDOWN_SYSTEM_UUID="+request.SystemUUID, "SUNDOWN_MACHINE_ID="+request.MachineID,
		"SUNDOWN_LABELS="+string(labels), "SUNDOWN_REPLACE="+strconv.FormatBool(request.Replace))
	var stdout, stderr tail
	// A child that the command leaves behind may hold the pipes open.
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &stdout, &stderr, time.Second
	switch err := cmd.Run(); {
	case err == nil || errors.Is(err, exec.ErrWaitDelay):
		return stdout.String(), nil
	case ctx.Err() != nil:
		return "", fmt.Errorf("it was stopped: %w", ctx.Err())
	default:
		return "", fmt.Errorf("%w: %s", err, &stderr)
	}
}

// tail keeps the end of what is written to it.
type tail struct{ kept []byte }

func (t *tail) Write(p []byte) (int, error) {
	t.kept = append(t.kept, p...)
	t.kept = t.kept[max(0, len(t.kept)-keptOutputBytes):]
	return len(p), nil
}

func (t *tail) String() string { return strings.TrimSpace(string(t.kept)) }
