package main

import (
	"context"
	"errors"
	"flag"
	"fmt"

	"k8s.io/client-go/rest"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/provider"
	"github.com/sundown-dev/sundown/provider/aws"
	"github.com/sundown-dev/sundown/provider/clusterapi"
	"github.com/sundown-dev/sundown/provider/httpapi"
)

// providerFlags hold addresses and credentials, which are flags so that a policy's author cannot choose them.
type providerFlags struct {
	aws                  aws.Options
	http                 httpapi.Options
	clusterAPI           clusterapi.Options
	managementKubeconfig string
}

func (f *providerFlags) bind(set *flag.FlagSet) {
	set.StringVar(&f.aws.ClusterName, "aws-cluster-name", "", "turns on provider AWS, for instances tagged kubernetes.io/cluster/`NAME`")
	set.StringVar(&f.clusterAPI.ClusterName, "cluster-api-cluster-name", "", "turns on provider ClusterAPI, for the Machines of the Cluster with this `name`")
	set.StringVar(&f.clusterAPI.Namespace, "cluster-api-namespace", "default", "`namespace` of that Cluster object")
	set.StringVar(&f.managementKubeconfig, "cluster-api-kubeconfig", "", "`path` of a kubeconfig for the management cluster; by default this cluster")
	set.StringVar(&f.http.URL, "http-provider-url", "", "turns on provider HTTP, at this base `URL`")
	set.StringVar(&f.http.CAFile, "http-provider-ca-file", "", "PEM `file` of the CAs to trust for the HTTP provider; by default the system's")
	set.StringVar(&f.http.TokenFile, "http-provider-token-file", "", "`file` with a bearer token for the HTTP provider, read for each call")
}

func (f *providerFlags) build(ctx context.Context, thisCluster *rest.Config) (providers provider.Set, err error) {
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
	if f.clusterAPI.ClusterName != "" || f.managementKubeconfig != "" {
		if f.clusterAPI.Config = thisCluster; f.managementKubeconfig != "" {
			if f.clusterAPI.Config, err = loadConfig(f.managementKubeconfig); err != nil {
				return nil, fmt.Errorf("--cluster-api-kubeconfig: %w", errors.Unwrap(err))
			}
		}
		// The watch has to outlast the shutdown delay, and ends with the process.
		if providers[v1alpha1.ProviderClusterAPI], err = clusterapi.New(context.WithoutCancel(ctx), f.clusterAPI); err != nil {
			return nil, fmt.Errorf("provider ClusterAPI: %w", err)
		}
	}
	return providers, nil
}
