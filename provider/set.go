package provider

import (
	"fmt"

	"github.com/sundown-dev/sundown/api/v1alpha1"
)

// Set holds the providers that the controller was started with. None is always among them.
type Set map[v1alpha1.ProviderName]Provider

var flagOf = map[v1alpha1.ProviderName]string{
	v1alpha1.ProviderAWS:        "--aws-cluster-name",
	v1alpha1.ProviderClusterAPI: "--cluster-api-cluster-name",
	v1alpha1.ProviderHTTP:       "--http-provider-url",
}

// Get returns a provider, or says how to configure it.
func (s Set) Get(name v1alpha1.ProviderName) (Provider, error) {
	switch {
	case !name.Terminates():
		return None{}, nil
	case s[name] != nil:
		return s[name], nil
	case flagOf[name] == "":
		return nil, fmt.Errorf("provider %q is unknown to this release", name)
	}
	return nil, fmt.Errorf("provider %s is not configured; start the controller with %s", name, flagOf[name])
}
