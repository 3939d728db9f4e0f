package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sundown-dev/sundown/hack/localcluster"
)

const cpuSeconds = "process_cpu_seconds_total"

// total adds up the samples of a metric that have all of these labels, each written as in the text.
func total(exposition []byte, name string, labels ...string) (sum float64) {
	for line := range strings.Lines(string(exposition)) {
		lacks := func(label string) bool { return !strings.Contains(line, label) }
		if (strings.HasPrefix(line, name+" ") || strings.HasPrefix(line, name+"{")) && !slices.ContainsFunc(labels, lacks) {
			value, _ := strconv.ParseFloat(strings.TrimSpace(line[strings.LastIndexByte(line, ' '):]), 64) // every sample ends in a number
			sum += value
		}
	}
	return sum
}

func (l *benchCluster) controllerMetric(ctx context.Context, name string, labels ...string) (float64, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, l.controller.MetricsURL+"/metrics", nil)
	if err != nil {
		return 0, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return total(body, name, labels...), err
}

func (l *benchCluster) serverMetric(ctx context.Context, name string, labels ...string) (float64, error) {
	body, err := l.Kubectl(ctx, "get", "--raw", "/metrics").Output()
	return total(body, name, labels...), err
}

// requestsSince returns what Sundown has asked of the API server, watches and its lease aside.
func (l *benchCluster) requestsSince(start time.Time) ([]localcluster.Request, error) {
	requests, err := l.Requests()
	return slices.DeleteFunc(requests, func(r localcluster.Request) bool {
		return r.Time.Before(start) || r.Verb == "watch" || r.Resource == "leases"
	}), err
}

// increase returns how much a counter grows while something is done.
func increase(read func() (float64, error), during func() error) (float64, error) {
	before, err := read()
	if err != nil {
		return 0, err
	}
	if err := during(); err != nil {
		return 0, err
	}
	after, err := read()
	return after - before, err
}

// controllerCPU returns the CPU seconds that the leader takes while something is done.
func (l *benchCluster) controllerCPU(ctx context.Context, during func() error) (float64, error) {
	return increase(func() (float64, error) { return l.controllerMetric(ctx, cpuSeconds) }, during)
}

// awaitIdle waits for a second in which the leader uses next to no CPU, so that one step's work is not counted in
// the next. It reports whether one came: a controller that never goes idle is a result, not a failure.
func (l *benchCluster) awaitIdle(ctx context.Context) (bool, error) {
	const attempts, idleCPU = 30, 0.035
	for range attempts {
		cpu, err := l.controllerCPU(ctx, func() error { return pause(ctx, time.Second) })
		if err != nil || cpu < idleCPU {
			return err == nil, err
		}
	}
	return false, nil
}

// cpuDuring says how much processor time the API server and the leader take while something is done.
func (l *benchCluster) cpuDuring(ctx context.Context, do func() error) (string, error) {
	var ours float64
	server, err := increase(func() (float64, error) { return l.serverMetric(ctx, cpuSeconds) }, func() (err error) {
		ours, err = l.controllerCPU(ctx, do)
		return err
	})
	return fmt.Sprintf("CPU: API server %.1f s, leader %.1f s", server, ours), err
}

// cost is what the controller has spent. Its requests leave out the renewals of its lease, which are its only PUTs.
type cost struct{ requests, cpu float64 }

// costSoFar is zero where no controller runs.
func (l *benchCluster) costSoFar(ctx context.Context) (cost, error) {
	if l.controller == nil {
		return cost{}, nil
	}
	const requests = "rest_client_requests_total"
	all, allErr := l.controllerMetric(ctx, requests)
	renewals, renewalsErr := l.controllerMetric(ctx, requests, `method="PUT"`)
	cpu, cpuErr := l.controllerMetric(ctx, cpuSeconds)
	return cost{requests: all - renewals, cpu: cpu}, errors.Join(allErr, renewalsErr, cpuErr)
}

// costSince first lets the controller send what it does off a drain's path, such as Events.
func (l *benchCluster) costSince(ctx context.Context, before cost) (cost, error) {
	if l.controller == nil {
		return cost{}, nil
	}
	_, idleErr := l.awaitIdle(ctx)
	now, err := l.costSoFar(ctx)
	return cost{requests: now.requests - before.requests, cpu: now.cpu - before.cpu}, errors.Join(idleErr, err)
}
