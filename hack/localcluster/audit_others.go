package localcluster

import (
	"encoding/json"
	"net/http"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/sundown-dev/sundown/api/v1alpha1"
)

// Others is what everyone but Sundown did that can lead to a removal, dry runs left out. Whoever impersonates
// Sundown is among them.
type Others struct {
	Nodes []NodeRequest
	// Policies has each policy as each write left it.
	Policies []PolicyWrite
}

// NodeRequest is a write to a Node that was stored, or a delete, whatever its answer.
type NodeRequest struct {
	// Time is when the API server received it, and Answered when it replied.
	Time, Answered time.Time
	User, Verb     string
	// Name is empty for the verb deletecollection, which may have a LabelSelector.
	Name, LabelSelector string
	// MayDelete says whether RBAC let the user delete that Node at the time.
	MayDelete bool
	// Result is the Node as the write left it, and nil for a delete.
	Result *corev1.Node
}

// PolicyWrite is one stored write to a policy.
type PolicyWrite struct {
	// Time is when the API server received it.
	Time   time.Time
	Policy *v1alpha1.TerminationPolicy
}

func (a *auditLog) addOthers(e auditEvent) error {
	stored := e.ResponseStatus.Code < http.StatusMultipleChoices
	switch resource := e.ObjectRef.Resource; {
	case e.dryRun():
	case resource == "nodes" && (e.Verb == "delete" || e.Verb == "deletecollection"):
		a.others.Nodes = append(a.others.Nodes, a.nodeRequest(e, e.ObjectRef.Name, nil))
	case !stored:
	case e.Verb == "delete":
		a.grants.remove(resource, e.ObjectRef.Name)
	case len(e.ResponseObject) == 0:
	case resource == "nodes":
		var node corev1.Node
		if err := json.Unmarshal(e.ResponseObject, &node); err != nil {
			return err
		}
		a.others.Nodes = append(a.others.Nodes, a.nodeRequest(e, node.Name, &node))
	case resource == "terminationpolicies":
		var policy v1alpha1.TerminationPolicy
		// Tests store policies that Sundown cannot read either.
		if json.Unmarshal(e.ResponseObject, &policy) == nil {
			a.others.Policies = append(a.others.Policies, PolicyWrite{Time: e.RequestReceivedTimestamp, Policy: &policy})
		}
	default:
		return a.grants.store(resource, e.ResponseObject)
	}
	return nil
}

func (a *auditLog) nodeRequest(e auditEvent, name string, result *corev1.Node) NodeRequest {
	user := e.User
	if e.ImpersonatedUser != nil {
		user = *e.ImpersonatedUser
	}
	verb := "delete"
	if e.Verb == "deletecollection" {
		verb = e.Verb
	}
	return NodeRequest{
		Time: e.RequestReceivedTimestamp, Answered: e.StageTimestamp, User: user.Username, Verb: e.Verb,
		Name: name, LabelSelector: e.query().Get("labelSelector"), MayDelete: a.grants.allow(user, verb, name), Result: result,
	}
}
