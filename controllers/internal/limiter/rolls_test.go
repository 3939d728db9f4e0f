package limiter

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/internal/roll"
)

func TestAllowsInARoll(t *testing.T) {
	type rolled = v1alpha1.RolledNode
	in := func(zone string, e entry) entry {
		e.labels = map[string]string{"zone": zone}
		return e
	}
	var (
		waits   = entry{terminable: true, since: noon, request: roll.Request{Asked: v1alpha1.On}}
		plain   = entry{terminable: true, since: noon}
		older   = entry{terminable: true, since: noon.Add(-time.Minute), request: waits.request}
		first   = v1alpha1.NodeReference{Name: "other-0", UID: "other-0"}
		owed    = rolled{NeedsReplacement: true, RollBy: "zone=a"}
		leaving = rolled{NodeReference: first, NeedsReplacement: true}
		paid    = rolled{NeedsReplacement: true, ReplacedBy: &first}
	)
	for name, tc := range map[string]struct {
		slots, rollBy, current string
		node                   entry
		others                 []entry
		account                []rolled
		want                   bool
	}{
		"a replacement is owed":             {slots: "1", node: waits, account: []rolled{owed}},
		"the node does not wait for it":     {slots: "1", node: plain, account: []rolled{owed}, others: []entry{older}, want: true},
		"a draining node takes one slot":    {slots: "2", node: waits, account: []rolled{leaving}, others: []entry{{cordoned: true}}, want: true},
		"it has gone, though not on record": {slots: "1", node: waits, account: []rolled{leaving}},
		"the replacement works":             {slots: "1", node: waits, account: []rolled{paid}, others: []entry{{ready: true}}, want: true},
		"it has failed, not yet on record":  {slots: "1", node: waits, account: []rolled{paid}, others: []entry{{}}},
		"what is owed counts in the base":   {slots: "50%", node: waits, account: []rolled{owed}, others: []entry{{}}, want: true},

		"its zone is draining":        {slots: "9", rollBy: "zone", node: in("b", plain), others: []entry{in("b", entry{cordoned: true}), in("a", older)}, want: true},
		"another zone is draining":    {slots: "9", rollBy: "zone", node: in("a", plain), others: []entry{in("b", entry{cordoned: true})}},
		"an urgent node is draining":  {slots: "9", rollBy: "zone", node: in("a", plain), others: []entry{in("b", entry{cordoned: true, urgent: true})}, want: true},
		"another zone is owed":        {slots: "9", rollBy: "zone", node: in("b", waits), account: []rolled{owed}},
		"that was under another key":  {slots: "9", rollBy: "rack", node: waits, account: []rolled{owed}, want: true},
		"another zone is first":       {slots: "9", rollBy: "zone", node: in("b", plain), others: []entry{in("a", plain)}},
		"an earlier leader began its": {slots: "9", rollBy: "zone", current: "zone=b", node: in("b", plain), others: []entry{in("a", older)}, want: true},
	} {
		t.Run(name, func(t *testing.T) {
			policy := &v1alpha1.TerminationPolicy{Status: v1alpha1.TerminationPolicyStatus{Roll: &v1alpha1.Roll{Nodes: tc.account, Current: tc.current, PoolSize: 3}}}
			v := view{entries: map[string]*entry{}, pools: map[string]*pool{}, policies: map[string]*v1alpha1.TerminationPolicy{"": policy}}
			tc.node.name = "node"
			v.replace(nil, &tc.node)
			for i, other := range tc.others {
				other.name = fmt.Sprint("other-", i)
				other.uid = types.UID(other.name)
				v.replace(nil, &other)
			}
			settings := maxConcurrent(tc.slots)
			settings.RollBy = tc.rollBy
			v.configure("", settings)

			require.Equal(t, tc.want, v.allows(&tc.node, drainNode, 0))
		})
	}
}
