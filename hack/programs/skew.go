package programs

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"time"
)

const versionTimeout = 30 * time.Second

var versionPattern = regexp.MustCompile(`\bv1\.(\d+)\.`)

// checkSkew refuses a kubectl that Kubernetes does not support against the API
// server that Find would return.
func checkSkew(ctx context.Context, kubectl string) error {
	client, err := minorOfProgram(ctx, kubectl, "version", "--client")
	if err != nil {
		return err
	}
	server, err := apiServerMinor(ctx)
	if err != nil {
		return err
	}
	if client < server-1 || client > server+1 {
		return fmt.Errorf("%s is 1.%d, more than one minor version from the API server's 1.%d", kubectl, client, server)
	}
	return nil
}

func apiServerMinor(ctx context.Context) (int, error) {
	if path, err := exec.LookPath(string(APIServer)); err == nil {
		return minorOfProgram(ctx, path, "--version")
	}
	return minorIn("v" + defaultKubernetes)
}

func minorOfProgram(ctx context.Context, path string, args ...string) (int, error) {
	ctx, cancel := context.WithTimeout(ctx, versionTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, path, args...)
	// Some vendors' kubectl asks the current cluster which version to be.
	cmd.Env = append(os.Environ(), "KUBECONFIG="+os.DevNull)
	cmd.WaitDelay = time.Second
	out, err := cmd.Output()
	if err != nil {
		return 0, fmt.Errorf("asking %s for its version: %w", path, err)
	}
	minor, err := minorIn(string(out))
	if err != nil {
		return 0, fmt.Errorf("%s: %w", path, err)
	}
	return minor, nil
}

func minorIn(text string) (int, error) {
	match := versionPattern.FindStringSubmatch(text)
	if match == nil {
		return 0, fmt.Errorf("no Kubernetes version in %q", text)
	}
	return strconv.Atoi(match[1])
}
