package main

import (
	"io"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestFlags(t *testing.T) {
	f, err := parseFlags([]string{"--webhook-bind-address=[::1]:1234"}, io.Discard)
	require.NoError(t, err)
	require.Equal(t, address{host: "::1", port: 1234}, f.webhookAddress)
	require.Equal(t, 250*time.Millisecond, f.settle)
}

func TestBadFlagsAreNamed(t *testing.T) {
	for arg, want := range map[string]string{
		"--webhook-bind-address=9443": "want HOST:PORT",
		"--settle=-1s":                "--settle is -1s",
		"--settle=soon":               "-settle",
		"--fallback-interval=0":       "--fallback-interval is 0s",
		"--max-sealed=0":              "--max-sealed is 0",
		"--webhook-path-lifetime=0":   "--webhook-path-lifetime is 0s",
		"--nonsense":                  "-nonsense",
		"run":                         `unexpected argument "run"`,
	} {
		_, err := parseFlags([]string{arg}, io.Discard)
		require.ErrorContains(t, err, want)
	}
}
