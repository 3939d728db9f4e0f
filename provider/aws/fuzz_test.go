package aws

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sundown-dev/sundown/provider"
)

func FuzzProviderID(f *testing.F) {
	for _, seed := range []string{
		"aws:///eu-west-1a/i-0123456789abcdef0", "aws:///i-01234567", "aws:////i-01234567", "aws:///a/i-01234567\n",
		"aws:///a/i-01234567,i-89abcdef", "aws:///a/1f/fargate-ip-10-0-0-1", "kind://docker/kind/worker", "",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, providerID string) {
		id, err := instanceID(providerID)
		if err != nil {
			require.True(t, provider.IsRefusal(err), "asking again cannot fix %q", providerID)
			require.Empty(t, id)
			require.NotContains(t, err.Error(), "\n")
			return
		}
		require.True(t, strings.HasPrefix(providerID, "aws:///") && strings.HasSuffix(providerID, "/"+id), "%q does not name %q", providerID, id)
		digits, prefixed := strings.CutPrefix(id, "i-")
		require.True(t, prefixed)
		require.Contains(t, []int{8, 17}, len(digits))
		require.Empty(t, strings.Trim(digits, "0123456789abcdef"))
	})
}
