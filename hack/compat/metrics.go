package main

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/sundown-dev/sundown/controllers/metrics"
)

// description reads a Desc's String, the only way in which it tells its name and labels.
var description = regexp.MustCompile(`fqName: "(\w+)".* variableLabels: \{(.*)\}\}$`)

// collectors is a registry that keeps what it is given. A real one shows no metric before its first sample.
type collectors struct {
	prometheus.Registerer
	all []prometheus.Collector
}

func (c *collectors) Register(collector prometheus.Collector) error {
	c.all = append(c.all, collector)
	return nil
}

func readMetrics() (entries []string, err error) {
	registry := &collectors{all: []prometheus.Collector{metrics.Nodes{}}}
	if err := metrics.Register(registry); err != nil {
		return nil, err
	}
	descs := make(chan *prometheus.Desc)
	go func() {
		defer close(descs)
		for _, collector := range registry.all {
			collector.Describe(descs)
		}
	}()
	for desc := range descs {
		match := description.FindStringSubmatch(desc.String())
		if match == nil {
			err = fmt.Errorf("cannot find the metric's name and labels in %s", desc)
			continue
		}
		entries = append(entries, "metric "+match[1])
		for label := range strings.FieldsFuncSeq(match[2], func(r rune) bool { return r == ',' }) {
			entries = append(entries, "metric "+match[1]+" by "+label)
		}
	}
	return entries, err
}
