package stories_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sundown-dev/sundown/e2e"
)

func TestAPolicysStatusIsPutRightAfterSomeoneElseWritesIt(t *testing.T) {
	c := e2e.New(t)
	c.Node()
	countsItsNode := func() error {
		status := e2e.Get(c, policyOf(c)).Status
		return errorIf(status.Nodes != 1, fmt.Sprintf("%+v", status))
	}
	c.Poll("the policy counts its node", countsItsNode)

	require.NoError(t, c.Client.Status().Patch(t.Context(), policyOf(c), client.RawPatch(types.MergePatchType, []byte(`{"status":{"nodes":7}}`))))

	c.Poll("it does so again", countsItsNode)
}
