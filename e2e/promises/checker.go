package promises

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	jsonpatch "github.com/evanphx/json-patch/v5"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/hack/localcluster"
)

// nodeChecker holds one node's part of a record, and the violations found in it.
type nodeChecker struct {
	Node
	pods     []History[*corev1.Pod]
	requests []localcluster.Request
	// events are when Sundown recorded an Event about the node.
	events []time.Time
	writes []write
	found  []Violation
}

// write is one of Sundown's patches that the API server stored.
type write struct {
	at time.Time
	// index is that of before in the node's history.
	index         int
	before, after *corev1.Node
	// from and to are the state records of the two. One that cannot be read is empty.
	from, to v1alpha1.State
}

func newNodeChecker(record Record, node Node) (*nodeChecker, error) {
	s := &nodeChecker{Node: node}
	podNames := map[string]bool{}
	for _, pod := range record.Pods {
		if pod.ever(func(p *corev1.Pod) bool { return p.Spec.NodeName == node.Name }) {
			s.pods, podNames[nameOf(pod[0].Object)] = append(s.pods, pod), true
		}
	}
	for _, r := range record.Requests {
		aboutNode := r.Resource == "nodes" && r.Name == node.Name
		if aboutNode || (r.Resource == "pods" && (r.FieldSelector == "spec.nodeName="+node.Name || podNames[r.Namespace+"/"+r.Name])) {
			s.requests = append(s.requests, r)
		}
		if r.Resource == "events" && strings.HasPrefix(r.Name, node.Name+".") && tookEffect(r) {
			s.events = append(s.events, r.Time)
		}
		if aboutNode && r.Verb == "patch" && tookEffect(r) {
			if err := s.replay(r); err != nil {
				return nil, fmt.Errorf("replay the patch %s: %w", r.Body, err)
			}
		}
	}
	return s, nil
}

func (s *nodeChecker) replay(patch localcluster.Request) error {
	var meant metav1.PartialObjectMetadata
	if err := json.Unmarshal(patch.Body, &meant); err != nil {
		return err
	}
	if meant.ResourceVersion == "" {
		s.violation(Continuity, "Sundown wrote without a resourceVersion, over whatever another replica had written: %s", patch.Body)
		return nil
	}
	w := write{at: patch.Time, index: s.indexOf(meant.ResourceVersion), after: &corev1.Node{}}
	if w.index < 0 {
		return nil
	}
	w.before = s.History[w.index].Object
	document, err := json.Marshal(w.before)
	if err != nil {
		return err
	}
	if document, err = jsonpatch.MergePatch(document, patch.Body); err != nil {
		return err
	}
	if err := json.Unmarshal(document, w.after); err != nil {
		return err
	}
	w.from, w.to = stateOf(w.before), stateOf(w.after)
	s.writes = append(s.writes, w)
	return nil
}

// indexOf returns -1 for a version that the watch has not shown.
func (s *nodeChecker) indexOf(version string) int {
	return slices.IndexFunc(s.History, func(state State[*corev1.Node]) bool { return state.Object.ResourceVersion == version })
}

// writeTo returns the write that changed the state at that index, if it is known to be Sundown's.
func (s *nodeChecker) writeTo(index int) (write, bool) {
	for _, w := range s.writes {
		if w.index == index && !equality.Semantic.DeepEqual(w.before, w.after) {
			return w, true
		}
	}
	return write{}, false
}

// machineReplacedBy reports whether, by the state at that index, the name has passed to another Node or machine. The
// provider's log goes by name, so it may then be about the earlier one.
func (s *nodeChecker) machineReplacedBy(index int) bool {
	now := s.History[index].Object
	return s.History[:index].ever(func(then *corev1.Node) bool {
		return then.UID != now.UID || then.Status.NodeInfo.SystemUUID != now.Status.NodeInfo.SystemUUID ||
			then.Status.NodeInfo.MachineID != now.Status.NodeInfo.MachineID
	})
}

func (s *nodeChecker) violation(promise Promise, format string, args ...any) {
	s.found = append(s.found, violationOf(promise, s.Name, format, args...))
}

// violationBy names the write, so that it can be found in the node's history.
func (s *nodeChecker) violationBy(w write, promise Promise, format string, args ...any) {
	s.violation(promise, "Sundown's write to version %s %s", w.before.ResourceVersion, fmt.Sprintf(format, args...))
}

func stateOf(node *corev1.Node) v1alpha1.State {
	state, _ := v1alpha1.ReadState(node) // empty after an error
	return state
}

func tookEffect(r localcluster.Request) bool { return !r.DryRun && r.Code < http.StatusMultipleChoices }

func happenedBy(event, limit time.Time) bool { return !event.IsZero() && !event.After(limit) }

func nameOf(pod *corev1.Pod) string { return pod.Namespace + "/" + pod.Name }
