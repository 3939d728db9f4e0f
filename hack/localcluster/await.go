package localcluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"
)

const (
	retryInterval  = 50 * time.Millisecond
	attemptTimeout = 10 * time.Second
)

// await retries check until it passes. It gives up as soon as one of the needed
// programs exits, since the check can then never pass.
func await(ctx context.Context, what string, check func(context.Context) error, needed ...*process) error {
	var last error
	for {
		attempt, cancel := context.WithTimeout(ctx, attemptTimeout)
		err := check(attempt)
		cancel()
		// An attempt that was cut short says less than the one before it.
		if last == nil || ctx.Err() == nil {
			last = err
		}
		for _, p := range needed {
			if p.exited() {
				return fmt.Errorf("waiting for %s (last saw: %w): %w", what, cmp.Or(last, errors.New("no fault")), p.exitError())
			}
		}
		if err == nil {
			return nil
		}
		select {
		case <-time.After(retryInterval):
		case <-ctx.Done():
			var tails strings.Builder
			for _, p := range needed {
				tails.WriteString("\n" + p.tail())
			}
			return fmt.Errorf("waiting for %s (last saw: %w): %w%s", what, last, context.Cause(ctx), tails.String())
		}
	}
}

// statusError is an HTTP answer other than 200.
type statusError struct{ url, status, body string }

func (e *statusError) Error() string { return fmt.Sprintf("%s: %s: %s", e.url, e.status, e.body) }

func getOK(ctx context.Context, client *http.Client, url string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		return &statusError{url: url, status: response.Status, body: strings.TrimSpace(string(body))}
	}
	return err
}
