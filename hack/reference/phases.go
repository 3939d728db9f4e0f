package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/sundown-dev/sundown/statemachine"
)

func phases(context.Context) (string, error) {
	diagram, err := statemachine.Mermaid()
	body := "```mermaid\n" + diagram + "```\n\n" + header("event", "transitions", "when")
	for _, rule := range statemachine.Rules() {
		var edges []string
		for _, edge := range rule.Edges {
			edges = append(edges, fmt.Sprintf("%s → %s", edge.From, edge.To))
		}
		body += row(string(rule.Event), strings.Join(edges, ", "), rule.When)
	}
	return body, err
}
