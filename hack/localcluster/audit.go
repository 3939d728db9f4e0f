package localcluster

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"slices"
	"sync"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const auditFile = "audit.log"

// Node deletes are logged with their body because a dry run is declared there, and
// node patches because they tell what Sundown wrote from what others did. The
// last two rules are for [Others].
const auditPolicy = `apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules:
- level: Request
  users: ["` + sundownUser + `"]
  verbs: [delete]
  resources: [{group: "", resources: [pods, nodes]}]
- level: Request
  users: ["` + sundownUser + `"]
  resources: [{group: "", resources: [pods/eviction]}]
- level: Request
  users: ["` + sundownUser + `"]
  verbs: [patch]
  resources: [{group: "", resources: [nodes]}]
- level: Metadata
  users: ["` + sundownUser + `"]
- level: RequestResponse
  omitManagedFields: true
  verbs: [create, update, patch]
  resources:
  - {group: "", resources: [nodes, nodes/status]}
  - {group: rbac.authorization.k8s.io, resources: [clusterroles, clusterrolebindings]}
  - {group: sundown.dev, resources: [terminationpolicies]}
- level: Request
  verbs: [delete, deletecollection]
  resources:
  - {group: "", resources: [nodes]}
  - {group: rbac.authorization.k8s.io, resources: [clusterroles, clusterrolebindings]}
`

// Request is one API call that Sundown's service account made.
type Request struct {
	// Time is when the API server received it, and Answered when it replied.
	Time, Answered time.Time
	// Verb is as RBAC names it: get, list, watch, create, patch and so on.
	Verb string
	// Resource and the rest are empty for calls such as discovery.
	Resource, Subresource, Namespace, Name string
	// FieldSelector narrows a list or a watch.
	FieldSelector string
	// Code is the HTTP status of the answer.
	Code   int
	DryRun bool
	// Body is the Eviction, the DeleteOptions of a pod or node delete, or a node's patch.
	Body json.RawMessage
}

// Requests returns all of Sundown's API calls so far, in the order in which
// they were answered. A watch counts once, when it starts. It needs
// [Options.Audit], and each call reads only what is new in the log.
func (c *Cluster) Requests() ([]Request, error) {
	requests, _, err := c.readAudit()
	return requests, err
}

// Others returns what everyone but Sundown has done so far that can lead to a
// removal. It needs [Options.Audit].
func (c *Cluster) Others() (Others, error) {
	_, others, err := c.readAudit()
	return others, err
}

func (c *Cluster) readAudit() ([]Request, Others, error) {
	if !c.options.Audit {
		return nil, Others{}, errors.New("requests are not recorded: start the cluster with Options.Audit")
	}
	a := &c.audit
	a.mu.Lock()
	defer a.mu.Unlock()
	if err := a.readNew(c.path(auditFile)); err != nil {
		return nil, Others{}, err
	}
	return slices.Clone(a.requests), Others{Nodes: slices.Clone(a.others.Nodes), Policies: slices.Clone(a.others.Policies)}, nil
}

func (c *Cluster) auditFlags() ([]string, error) {
	policy, log := c.path("audit-policy.yaml"), c.path(auditFile)
	return []string{
		"--audit-policy-file=" + policy,
		"--audit-log-path=" + log,
		"--audit-log-maxsize=1000000", // in MB: rotation would lose the reader's place
	}, errors.Join(os.WriteFile(policy, []byte(auditPolicy), 0o600), os.WriteFile(log, nil, 0o600))
}

// auditLog is what has been read of the log.
type auditLog struct {
	mu       sync.Mutex
	offset   int64
	requests []Request
	others   Others
	grants   grants
}

func (a *auditLog) readNew(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	if _, err := file.Seek(a.offset, io.SeekStart); err != nil {
		return err
	}
	for lines := bufio.NewReader(file); ; {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) { // a partial line is still being written
			return nil
		}
		if err != nil {
			return err
		}
		a.offset += int64(len(line))
		if err := a.add(line); err != nil {
			return fmt.Errorf("parse %s: %w", path, err)
		}
	}
}

func (a *auditLog) add(line []byte) error {
	var event auditEvent
	if err := json.Unmarshal(line, &event); err != nil {
		return err
	}
	if event.User.Username != sundownUser {
		return a.addOthers(event)
	}
	// A watch is logged when it starts and again when it ends.
	if event.Verb != "watch" || event.Stage == "ResponseStarted" {
		a.requests = append(a.requests, event.request())
	}
	return nil
}

// auditEvent is the part of audit.k8s.io/v1 Event that we need; its own type
// would bring in k8s.io/apiserver.
type auditEvent struct {
	Stage, Verb, RequestURI                  string
	RequestReceivedTimestamp, StageTimestamp time.Time
	User                                     authenticationv1.UserInfo
	ImpersonatedUser                         *authenticationv1.UserInfo
	ObjectRef                                struct{ Resource, Subresource, Namespace, Name string }
	ResponseStatus                           struct{ Code int }
	RequestObject, ResponseObject            json.RawMessage
}

func (e auditEvent) request() Request {
	return Request{
		Time:        e.RequestReceivedTimestamp,
		Answered:    e.StageTimestamp,
		Verb:        e.Verb,
		Resource:    e.ObjectRef.Resource,
		Subresource: e.ObjectRef.Subresource,
		Namespace:   e.ObjectRef.Namespace,
		Name:        e.ObjectRef.Name,
		Code:        e.ResponseStatus.Code,
		DryRun:      e.dryRun(),
		Body:        e.RequestObject,

		FieldSelector: e.query().Get("fieldSelector"),
	}
}

func (e auditEvent) query() url.Values {
	uri, err := url.ParseRequestURI(e.RequestURI)
	if err != nil {
		return nil
	}
	return uri.Query()
}

// dryRun looks in the query, in a delete's body and in an eviction's options.
func (e auditEvent) dryRun() bool {
	if e.query().Has("dryRun") {
		return true
	}
	var body struct {
		DryRun        []string
		DeleteOptions metav1.DeleteOptions
	}
	return json.Unmarshal(e.RequestObject, &body) == nil && len(body.DryRun)+len(body.DeleteOptions.DryRun) > 0
}
