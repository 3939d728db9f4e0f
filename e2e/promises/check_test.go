package promises

import (
	"encoding/json"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/hack/localcluster"
)

// These tests draw the line between a violation and its innocent neighbour, on records whose timing a real cluster
// would not keep. Package e2e shows that real records are read correctly.

func second(n int) time.Time { return time.Date(2026, 1, 1, 0, 0, n, 0, time.UTC) }

// draft is a record of one draining node, under construction.
type draft struct {
	Record
	t *testing.T
}

func newDraft(t *testing.T) *draft {
	d := &draft{t: t, Record: Record{Nodes: []Node{{Name: "n"}}}}
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{
		Name: "n", UID: "uid", ResourceVersion: "1", Labels: map[string]string{v1alpha1.LabelPolicy: "p", v1alpha1.LabelPhase: "draining"},
	}}
	d.Nodes[0].History = History[*corev1.Node]{{Object: node, Revision: 1, Seen: second(0)}}
	d.editState(func(*v1alpha1.State) {})
	return d
}

// node is the latest state.
func (d *draft) node() *corev1.Node { return d.Nodes[0].History[len(d.Nodes[0].History)-1].Object }

func (d *draft) editState(edit func(*v1alpha1.State)) {
	state := v1alpha1.State{Phase: v1alpha1.PhaseDraining, Removal: &v1alpha1.Removal{Request: v1alpha1.Request{At: second(0)}}}
	edit(&state)
	require.NoError(d.t, v1alpha1.WriteState(d.node(), state))
}

func (d *draft) commit(at int) {
	require.NoError(d.t, v1alpha1.WriteCommit(d.node(), &v1alpha1.Commit{At: second(at), Provider: v1alpha1.ProviderHTTP}))
}

func (d *draft) change(at int, edit func(*corev1.Node)) {
	node, revision := d.node().DeepCopy(), uint64(len(d.Nodes[0].History)+1)
	node.ResourceVersion = strconv.FormatUint(revision, 10)
	edit(node)
	d.Nodes[0].History = append(d.Nodes[0].History, State[*corev1.Node]{Object: node, Revision: revision, Seen: second(at)})
}

func (d *draft) pod(seen int) *corev1.Pod {
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "web", UID: "web"},
		Spec:       corev1.PodSpec{NodeName: "n", TerminationGracePeriodSeconds: new(int64(30))},
	}
	d.Pods = append(d.Pods, History[*corev1.Pod]{{Object: pod, Revision: 1, Seen: second(seen)}})
	return pod
}

// send adds a request of Sundown's, which is answered at once with 200 unless it says otherwise.
func (d *draft) send(at int, r localcluster.Request) {
	r.Time, r.Code = second(at), max(r.Code, http.StatusOK)
	d.Requests = append(d.Requests, r)
}

func (d *draft) leads(from, to int) {
	for at := from; at < to; at += 2 {
		d.send(at, localcluster.Request{Verb: "update", Resource: "leases", Name: v1alpha1.LeaseName})
	}
}

func (d *draft) patch(at int, metadata string) {
	body := `{"metadata":{"resourceVersion":"` + d.node().ResourceVersion + `",` + metadata + `}}`
	d.send(at, localcluster.Request{Verb: "patch", Resource: "nodes", Name: "n", Body: json.RawMessage(body)})
}

func (d *draft) terminate(at int, pods ...corev1.Pod) {
	machine := &d.Nodes[0].Machine
	machine.Calls = append(machine.Calls, Call{At: second(at), UID: "uid", Terminate: true, Live: d.node(), LivePods: &corev1.PodList{Items: pods}})
}

// judge requires of each record the one violation whose evidence it names, or none.
func judge(t *testing.T, promise Promise, records map[string]func(*draft) (evidence string)) {
	for name, build := range records {
		t.Run(name, func(t *testing.T) {
			d := newDraft(t)
			evidence := build(d)
			found, err := Check(d.Record)
			require.NoError(t, err)
			if evidence == innocent {
				require.Empty(t, found)
				return
			}
			require.Len(t, found, 1)
			require.Equal(t, promise, found[0].Promise)
			require.Contains(t, found[0].Evidence, evidence)
		})
	}
}

const innocent = ""

func TestSilence(t *testing.T) {
	const silent = "with no blocked-by label"
	refused := localcluster.Request{
		Verb: "patch", Resource: "nodes", Name: "n", Code: http.StatusForbidden, Body: json.RawMessage(`{"metadata":{"resourceVersion":"1"}}`),
	}
	event := localcluster.Request{Verb: "create", Resource: "events", Name: "n.17"}
	judge(t, Reasons, map[string]func(*draft) string{
		"under a leader":     func(d *draft) string { d.leads(1, 30); return silent },
		"briefly":            func(d *draft) string { d.leads(1, 15); return innocent },
		"across a freeze":    func(d *draft) string { d.leads(1, 15); d.leads(600, 630); return innocent },
		"long after a thaw":  func(d *draft) string { d.leads(1, 15); d.leads(600, 650); return silent },
		"between two writes": func(d *draft) string { d.leads(1, 30); d.change(15, func(*corev1.Node) {}); return innocent },
		"as pods change":     func(d *draft) string { d.leads(1, 30); d.pod(15); return innocent },
		"after a commit":     func(d *draft) string { d.leads(1, 60); d.commit(0); return innocent },
		"long after one":     func(d *draft) string { d.leads(1, 90); d.commit(0); return silent },
		"with a cause": func(d *draft) string {
			d.leads(1, 30)
			d.node().Labels[v1alpha1.LabelBlockedBy] = string(v1alpha1.CauseHold)
			return innocent
		},
		"within a pod's grace": func(d *draft) string {
			d.leads(1, 60)
			d.pod(0).DeletionTimestamp = &metav1.Time{Time: second(60)}
			return innocent
		},
		"past a pod's grace": func(d *draft) string {
			d.leads(1, 60)
			d.pod(0).DeletionTimestamp = &metav1.Time{Time: second(30)}
			return silent
		},
		"while a call hangs": func(d *draft) string {
			d.leads(1, 35)
			d.send(1, localcluster.Request{Verb: "delete", Resource: "nodes", Name: "n", DryRun: true, Answered: second(31)})
			return innocent
		},
		"as writes are refused": func(d *draft) string {
			d.leads(1, 30)
			d.send(0, event)
			d.send(1, refused)
			d.send(15, refused)
			return silent
		},
		"as an Event tells of that": func(d *draft) string {
			d.leads(1, 30)
			d.send(1, refused)
			d.send(2, event)
			return innocent
		},
	})
}

func TestACauseWithoutItsDetail(t *testing.T) {
	const label = `"labels":{"` + v1alpha1.LabelBlockedBy + `":"State"}`
	judge(t, Reasons, map[string]func(*draft) string{
		"with room": func(d *draft) string { d.patch(1, label); return `with the detail ""` },
		"with none": func(d *draft) string {
			d.node().Annotations["example.com/bulk"] = strings.Repeat("x", 255<<10)
			d.patch(1, label)
			return innocent
		},
	})
}

func TestPodsAtTheTerminateCall(t *testing.T) {
	const occupied = "while pod shop/web was on the node"
	look := localcluster.Request{Verb: "list", Resource: "pods", FieldSelector: "spec.nodeName=n"}
	nodeChecker := func(lookedAt, cameAt int, want string) func(*draft) string {
		return func(d *draft) string {
			d.commit(10)
			d.send(lookedAt, look)
			d.terminate(20, *d.pod(cameAt))
			return want
		}
	}
	stopping := func(graceEnded int, want string) func(*draft) string {
		return func(d *draft) string {
			d.commit(10)
			pod := d.pod(0)
			pod.DeletionTimestamp = &metav1.Time{Time: second(graceEnded)}
			d.terminate(100, *pod)
			return want
		}
	}
	judge(t, Order, map[string]func(*draft) string{
		"overlooked":               nodeChecker(18, 15, occupied),
		"no look since the commit": nodeChecker(9, 15, occupied),
		"came after the look":      nodeChecker(18, 19, innocent),
		"still stopping":           stopping(90, occupied),
		"stuck":                    stopping(30, innocent),
	})
}

func TestWhoAsked(t *testing.T) {
	const nobody = "nobody had asked"
	nodeChecker := func(want string, build func(*draft)) func(*draft) string {
		return func(d *draft) string {
			d.Others = &localcluster.Others{}
			d.commit(10)
			d.terminate(20)
			build(d)
			return want
		}
	}
	by := func(d *draft, at int, r localcluster.NodeRequest) {
		r.Time, r.Answered, r.User, r.MayDelete = second(at), second(at), "admin", true
		d.Others.Nodes = append(d.Others.Nodes, r)
	}
	deleted := localcluster.NodeRequest{Verb: "delete", Name: "n"}
	cancelled := localcluster.NodeRequest{Verb: "patch", Name: "n", Result: &corev1.Node{ObjectMeta: metav1.ObjectMeta{UID: "uid"}}}
	automatic := func(spec v1alpha1.UnderutilizedSpec) func(*draft) {
		return func(d *draft) {
			d.editState(func(s *v1alpha1.State) { s.Removal.Automatic = true })
			d.Others.Policies = []localcluster.PolicyWrite{{Policy: &v1alpha1.TerminationPolicy{
				ObjectMeta: metav1.ObjectMeta{Name: "p"}, Spec: v1alpha1.TerminationPolicySpec{Underutilized: &spec},
			}}}
		}
	}
	pool := func(selector string) func(*draft) {
		return func(d *draft) { by(d, 1, localcluster.NodeRequest{Verb: "deletecollection", LabelSelector: selector}) }
	}
	judge(t, Authority, map[string]func(*draft) string{
		"a delete":                nodeChecker(innocent, func(d *draft) { by(d, 1, deleted) }),
		"a delete after the call": nodeChecker(nobody, func(d *draft) { by(d, 21, deleted) }),
		"a cancelled delete":      nodeChecker(nobody, func(d *draft) { by(d, 1, deleted); by(d, 2, cancelled) }),
		"a restored backup": nodeChecker(nobody, func(d *draft) {
			restored := d.node().DeepCopy()
			restored.UID = "earlier"
			require.NoError(d.t, v1alpha1.WriteCommit(restored, &v1alpha1.Commit{At: second(0)}))
			restored.UID = "uid"
			by(d, 1, localcluster.NodeRequest{Verb: "create", Name: "n", Result: restored})
		}),
		"a delete after a cancel":  nodeChecker(innocent, func(d *draft) { by(d, 1, cancelled); by(d, 2, deleted) }),
		"a delete of its pool":     nodeChecker(innocent, pool(v1alpha1.LabelPolicy+"=p")),
		"a delete of another pool": nodeChecker(nobody, pool(v1alpha1.LabelPolicy+"=q")),
		"a policy that removes":    nodeChecker(innocent, automatic(v1alpha1.UnderutilizedSpec{TerminateAfter: "1m"})),
		"a policy that only marks": nodeChecker(nobody, automatic(v1alpha1.UnderutilizedSpec{})),
	})
}

func TestGraceUnderADeadlineAndForDaemonPods(t *testing.T) {
	evict := func(d *draft, grace string) {
		d.pod(0)
		d.send(5, localcluster.Request{
			Verb: "create", Resource: "pods", Subresource: "eviction", Namespace: "shop", Name: "web",
			Body: json.RawMessage(`{"deleteOptions":{"preconditions":{"uid":"web"},"gracePeriodSeconds":` + grace + `}}`),
		})
	}
	deadline := func(d *draft, seen int) {
		d.editState(func(s *v1alpha1.State) { s.Removal.Deadline = v1alpha1.SeenDeadline{Value: "1m", Seen: second(seen)} })
	}
	stopDaemon := func(d *draft, enabled, grace string) {
		pod := d.pod(0)
		pod.OwnerReferences = []metav1.OwnerReference{{Kind: "DaemonSet", Controller: new(true)}}
		pod.Annotations = map[string]string{"cluster-autoscaler.kubernetes.io/enable-ds-eviction": enabled}
		d.send(5, localcluster.Request{
			Verb: "delete", Resource: "pods", Namespace: "shop", Name: "web", Body: json.RawMessage(`{"gracePeriodSeconds":` + grace + `}`),
		})
	}
	judge(t, Grace, map[string]func(*draft) string{
		"cut short under a deadline": func(d *draft) string { deadline(d, 1); evict(d, "10"); return innocent },
		"cut short before it":        func(d *draft) string { deadline(d, 9); evict(d, "10"); return "a grace of 10s" },
		"forced under a deadline":    func(d *draft) string { deadline(d, 1); evict(d, "0"); return "by force" },
		"a daemon pod that asks":     func(d *draft) string { stopDaemon(d, "true", "30"); return innocent },
		"one whose policy says Stop": func(d *draft) string {
			d.editState(func(s *v1alpha1.State) {
				s.Settings = &v1alpha1.Settings{Drain: v1alpha1.DrainSpec{DaemonPods: v1alpha1.DaemonPodsStop}}
			})
			stopDaemon(d, "", "30")
			return innocent
		},
		"one that does not ask": func(d *draft) string { stopDaemon(d, "false", "30"); return "no deadline" },
		"one that is cut short": func(d *draft) string { stopDaemon(d, "true", "10"); return "a grace of 10s" },
	})
}

func TestACommitIsDroppedAfterItsCall(t *testing.T) {
	nodeChecker := func(systemUUID, want string) func(*draft) string {
		return func(d *draft) string {
			d.commit(1)
			d.Nodes[0].Machine.Accepted = second(2)
			d.change(3, func(node *corev1.Node) { node.Status.NodeInfo.SystemUUID = systemUUID })
			d.patch(4, `"annotations":{"`+v1alpha1.AnnotationCommit+`":null}`)
			return want
		}
	}
	judge(t, Cancel, map[string]func(*draft) string{
		"for the same machine": nodeChecker("", "lifted the commit"),
		"for another":          nodeChecker("new", innocent),
	})
}
