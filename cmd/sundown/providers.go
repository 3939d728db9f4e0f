package main

import (
	"context"
	"flag"
	"fmt"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/provider"
	"github.com/sundown-dev/sundown/provider/aws"
	"github.com/sundown-dev/sundown/provider/httpapi"
)

// providerFlags hold addresses and credentials, which are flags so that a policy's author cannot choose them.
type providerFlags struct {
	aws  aws.Options
	http httpapi.Options
}

func (f *providerFlags) bind(set *flag.FlagSet) {
	set.StringVar(&f.aws.ClusterName, "aws-cluster-name", "", "turns on provider AWS, for instances tagged kubernetes.io/cluster/`NAME`")
	set.StringVar(&f.http.URL, "http-provider-url", "", "turns on provider HTTP, at this base `URL`")
	set.StringVar(&f.http.CAFile, "http-provider-ca-file", "", "PEM `file` of the CAs to trust for the HTTP provider; by default the system's")
	set.StringVar(&f.http.TokenFile, "http-provider-token-file", "", "`file` with a bearer token for the HTTP provider, read for each call")
}

func (f *providerFlags) build(ctx context.Context) (providers provider.Set, err error) {
	providers = provider.Set{}
	if f.aws.ClusterName != "" {
		if providers[v1alpha1.ProviderAWS], err = aws.New(ctx, f.aws); err != nil {
			return nil, fmt.Errorf("provider AWS: %w", err)
		}
	}
	if f.http != (httpapi.Options{}) {
		if providers[v1alpha1.ProviderHTTP], err = httpapi.New(f.http); err != nil {
			return nil, fmt.Errorf("provider HTTP: %w", err)
		}
	}
	return providers, nil
}
