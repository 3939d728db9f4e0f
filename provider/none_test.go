package provider_test

import (
	"testing"

	"github.com/sundown-dev/sundown/provider"
	"github.com/sundown-dev/sundown/provider/providertest"
)

func TestNoneConforms(t *testing.T) {
	providertest.Run(t, func(*testing.T) providertest.Subject {
		return providertest.Subject{Provider: provider.None{}, Machine: provider.Machine{Node: "worker", UID: "1"}}
	})
}
