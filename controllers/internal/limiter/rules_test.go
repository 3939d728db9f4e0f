package limiter

import (
	"cmp"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/internal/reasons"
)

var noon = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)

func maxConcurrent(value string) v1alpha1.Settings {
	return v1alpha1.Settings{MaxConcurrent: new(intstr.Parse(value))}
}

func TestAllows(t *testing.T) {
	var (
		earlier, later = noon.Add(-time.Minute), noon.Add(time.Minute)
		idle           = reasons.Underutilized

		request   = entry{terminable: true, since: noon}
		scaleDown = entry{terminable: true, since: noon, reason: idle}
		marked    = entry{since: noon}
		inService = entry{}
		cordoned  = entry{cordoned: true}
		sealed    = entry{sealed: true}
	)
	for name, tc := range map[string]struct {
		action action
		// maxConcurrent is 1 unless set, and so is the limit on seals.
		maxConcurrent string
		node          entry
		others        []entry
		unseen        int
		want          bool
	}{
		"a slot is free":                       {action: drainNode, node: request, want: true},
		"the slot is taken":                    {action: drainNode, node: request, others: []entry{cordoned}},
		"the slot is granted":                  {action: drainNode, node: request, others: []entry{{granted: [actionCount]bool{drainNode: true}}}},
		"the slot is taken behind the cache":   {action: drainNode, node: request, unseen: 1},
		"the second slot is free":              {action: drainNode, maxConcurrent: "2", node: request, others: []entry{cordoned}, want: true},
		"the policy is paused":                 {action: drainNode, maxConcurrent: "0", node: request},
		"a percentage rounds up":               {action: drainNode, maxConcurrent: "50%", node: request, others: []entry{cordoned, inService}, want: true},
		"a percentage counts only its policy":  {action: drainNode, maxConcurrent: "50%", node: request, others: []entry{cordoned, {policy: "other"}}},
		"another policy is draining":           {action: drainNode, node: request, others: []entry{{policy: "other", cordoned: true}}, want: true},
		"a holder keeps its slot":              {action: drainNode, node: cordoned, others: []entry{{terminable: true, since: earlier}}, want: true},
		"an older request is queued":           {action: drainNode, node: request, others: []entry{{terminable: true, since: earlier}}},
		"a newer request is queued":            {action: drainNode, node: request, others: []entry{{terminable: true, since: later}}, want: true},
		"the name breaks a tie":                {action: drainNode, node: request, others: []entry{request}, want: true},
		"an older request is blocked":          {action: drainNode, node: request, others: []entry{{terminable: true, since: earlier, Status: Status{Blocked: true}}}, want: true},
		"an older request is urgent":           {action: drainNode, node: request, others: []entry{{terminable: true, since: earlier, urgent: true}}, want: true},
		"an urgent node is draining":           {action: drainNode, node: request, others: []entry{{cordoned: true, urgent: true}}},
		"a request passes an older scale-down": {action: drainNode, node: request, others: []entry{{terminable: true, since: earlier, reason: idle}}, want: true},
		"a scale-down follows a newer request": {action: drainNode, node: scaleDown, others: []entry{{terminable: true, since: later}}},

		"no node is sealed":                 {action: sealNode, node: cordoned, others: []entry{cordoned}, want: true},
		"the seal is taken":                 {action: sealNode, node: cordoned, others: []entry{sealed}},
		"a policy may always have one seal": {action: sealNode, node: cordoned, others: []entry{{policy: "other", sealed: true}}, want: true},
		"an older node waits for the seal":  {action: sealNode, node: marked, others: []entry{{since: earlier, refused: [actionCount]bool{sealNode: true}}}},
		"a newer node waits for the seal":   {action: sealNode, node: marked, others: []entry{{since: later, refused: [actionCount]bool{sealNode: true}}}, want: true},

		"no scale-down has started":             {action: movePods, node: marked, others: []entry{marked}, want: true},
		"a scale-down is draining":              {action: movePods, node: marked, others: []entry{{reason: idle, draining: true}}},
		"another policy's is draining":          {action: movePods, node: marked, others: []entry{{policy: "other", reason: idle, draining: true}}},
		"a draining scale-down is blocked":      {action: movePods, node: marked, others: []entry{{reason: idle, draining: true, Status: Status{Blocked: true}}}},
		"a draining scale-down is empty":        {action: movePods, node: marked, others: []entry{{reason: idle, draining: true, Status: Status{Empty: true}}}, want: true},
		"a scale-down is drained":               {action: movePods, node: marked, others: []entry{{reason: idle, cordoned: true}}, want: true},
		"a scale-down waits for a slot":         {action: movePods, node: marked, others: []entry{scaleDown}},
		"a terminable scale-down is blocked":    {action: movePods, node: marked, others: []entry{{reason: idle, terminable: true, Status: Status{Blocked: true}}}, want: true},
		"a request is draining":                 {action: movePods, node: marked, others: []entry{{draining: true}}, want: true},
		"a scale-down does not wait for itself": {action: movePods, node: scaleDown, want: true},

		"an empty scale-down is verifying":          {action: movePods, node: marked, others: []entry{{reason: idle, draining: true, verifying: true, Status: Status{Empty: true}}}},
		"a draining scale-down is taken over":       {action: movePods, node: marked, others: []entry{{reason: idle, draining: true, takenOver: true}}, want: true},
		"its policy's scale-down has no slot":       {action: movePods, node: marked, others: []entry{{reason: idle, terminable: true, waitsForSlot: true}}},
		"another policy's scale-down has no slot":   {action: movePods, node: marked, others: []entry{{policy: "other", reason: idle, terminable: true, waitsForSlot: true}}, want: true},
		"a slot is free, but another moves pods":    {action: drainNode, node: scaleDown, others: []entry{{policy: "other", reason: idle, draining: true}}},
		"an empty node's slot is free all the same": {action: drainNode, node: entry{terminable: true, reason: idle, Status: Status{Empty: true}}, others: []entry{{policy: "other", reason: idle, draining: true}}, want: true},
	} {
		t.Run(name, func(t *testing.T) {
			v := view{entries: map[string]*entry{}, pools: map[string]*pool{}, maxSealed: 1}
			tc.node.name = "node"
			v.replace(nil, &tc.node)
			for i, other := range tc.others {
				other.name = fmt.Sprint("other-", i)
				v.replace(nil, &other)
			}
			v.configure(tc.node.policy, maxConcurrent(cmp.Or(tc.maxConcurrent, "1")))

			require.Equal(t, tc.want, v.allows(&tc.node, tc.action, tc.unseen))
		})
	}
}
