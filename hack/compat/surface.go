package main

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
)

// readSurface lists what operators depend on, one sorted entry for each thing that could be lost.
func readSurface(ctx context.Context, m *module) ([]string, error) {
	flags, flagsErr := readFlags(ctx, m.dir)
	keys, keysErr := readKeys(m)
	metrics, metricsErr := readMetrics()
	fields, fieldsErr := readPolicyFields(filepath.Join(m.dir, "config", "crd", "sundown.dev_terminationpolicies.yaml"))
	surface := slices.Concat(flags, keys, roleKeys(), labelValues(), metrics, fields)
	slices.Sort(surface)
	return slices.Compact(surface), errors.Join(flagsErr, keysErr, metricsErr, fieldsErr)
}
