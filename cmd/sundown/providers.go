package main

import (
	"context"
	"flag"

	"github.com/sundown-dev/sundown/provider"
)

// providerFlags hold addresses and credentials, which whoever may write a policy must not choose.
type providerFlags struct{}

func (f *providerFlags) bind(*flag.FlagSet) {}

func (f *providerFlags) build(context.Context) (provider.Set, error) { return provider.Set{}, nil }
