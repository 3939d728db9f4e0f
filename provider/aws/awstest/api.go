package awstest

import (
	"cmp"
	"fmt"
	"html"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"
)

type failure struct {
	status        int
	code, message string
}

func rejection(code, message string) *failure { return &failure{http.StatusBadRequest, code, message} }

type operation struct {
	autoScaling bool
	// keys is the parameter that holds the ids or names.
	keys    string
	maxKeys int
	run     func(c *Cloud, keys []string, form url.Values) (string, *failure)
}

var operations = map[Action]operation{
	Describe:          {false, "Filter.1.Value", 200, (*Cloud).describe},
	DescribeAttribute: {false, "InstanceId", 1, (*Cloud).describeAttribute},
	Terminate:         {false, "InstanceId", 1000, (*Cloud).terminate},
	DescribeMembers:   {true, "InstanceIds.member", 50, (*Cloud).describeMembers},
	DescribeGroups:    {true, "AutoScalingGroupNames.member", 50, (*Cloud).describeGroups},
	TerminateMember:   {true, "InstanceId", 1, (*Cloud).terminateMember},
}

// ServeHTTP speaks the two services' query protocols.
func (c *Cloud) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	action := Action(r.PostFormValue("Action"))
	op, known := operations[action]
	if !known {
		http.Error(w, "the fake does not know this action", http.StatusNotImplemented)
		return
	}
	keys := list(r.PostForm, op.keys)
	if action == Describe && len(keys) == 0 {
		keys = list(r.PostForm, "InstanceId")
	}
	fault, before := c.arrive(action, keys)
	if before != nil {
		before()
	}
	if fault == Hang {
		<-r.Context().Done()
		w.WriteHeader(http.StatusGatewayTimeout)
		return
	}
	body, failed := c.run(action, keys, r.PostForm, fault)
	switch {
	case fault == LoseReply:
		w.WriteHeader(http.StatusGatewayTimeout)
	case failed != nil:
		w.WriteHeader(failed.status)
		if body = element("Error", leaf("Code", failed.code), leaf("Message", failed.message)); op.autoScaling {
			_, _ = io.WriteString(w, element("ErrorResponse", body))
		} else {
			_, _ = io.WriteString(w, element("Response", element("Errors", body)))
		}
	case op.autoScaling:
		_, _ = io.WriteString(w, element(string(action)+"Response", element(string(action)+"Result", body)))
	default:
		_, _ = io.WriteString(w, element(string(action)+"Response", body))
	}
}

func (c *Cloud) arrive(action Action, keys []string) (fault Fault, before func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.calls[action] = append(c.calls[action], keys)
	if queued := c.faults[action]; len(queued) > 0 {
		fault, c.faults[action] = queued[0], queued[1:]
	}
	return fault, c.before[action]
}

func (c *Cloud) run(action Action, keys []string, form url.Values, fault Fault) (string, *failure) {
	c.mu.Lock()
	defer c.mu.Unlock()
	op, bucket := operations[action], c.buckets[action]
	if bucket != nil && !bucket.Allow() || action == Terminate && !c.instanceBucket.AllowN(time.Now(), len(keys)) {
		c.overruns++
		fault = Throttle
	}
	switch {
	case fault == Throttle && op.autoScaling:
		return "", rejection("Throttling", "too many requests")
	case fault == Throttle:
		return "", &failure{http.StatusServiceUnavailable, "RequestLimitExceeded", "too many requests"}
	case len(keys) == 0 || len(keys) > op.maxKeys:
		// AWS would describe everything for no keys, which the provider must never ask for.
		return "", rejection("InvalidParameterValue", fmt.Sprintf("%d values for %s", len(keys), op.keys))
	}
	return op.run(c, keys, form)
}

func (c *Cloud) listed(id string) *Instance {
	if i := c.instances[id]; i != nil && !i.Unlisted {
		return i
	}
	return nil
}

func (c *Cloud) describe(ids []string, form url.Values) (string, *failure) {
	var items []string
	byID := len(list(form, "InstanceId")) > 0
	for _, id := range ids {
		switch i := c.listed(id); {
		case c.disrupted != "" && (!byID || (i != nil && i.Zone == c.disrupted)):
			return "", &failure{http.StatusServiceUnavailable, "Unavailable", "a zone is disrupted"}
		case i == nil && byID:
			return "", rejection("InvalidInstanceID.NotFound", "no instance "+id)
		case i != nil:
			var tags string
			if i.Tag != "" {
				tags = element("tagSet", element("item", leaf("key", i.Tag), leaf("value", "owned")))
			}
			items = append(items, element("item", leaf("instanceId", id), leaf("privateDnsName", i.DNSName), element("instanceState", leaf("name", i.State)), tags))
		}
	}
	return element("reservationSet", element("item", element("instancesSet", items...))), nil
}

func (c *Cloud) describeAttribute(ids []string, _ url.Values) (string, *failure) {
	i := c.listed(ids[0])
	if i == nil {
		return "", rejection("InvalidInstanceID.NotFound", "no instance "+ids[0])
	}
	return element("disableApiTermination", leaf("value", i.Protected)), nil
}

// terminate does nothing if an id is unknown or denied. A protected instance spares only its own zone.
func (c *Cloud) terminate(ids []string, _ url.Values) (string, *failure) {
	var failed *failure
	spared := map[string]bool{}
	for _, id := range ids {
		switch i := c.listed(id); {
		case i == nil:
			return "", rejection("InvalidInstanceID.NotFound", "no instance "+id)
		case i.Denied || i.Tag != ClusterTag:
			return "", &failure{http.StatusForbidden, "UnauthorizedOperation", "not allowed"}
		case i.Protected:
			spared[i.Zone], failed = true, cmp.Or(failed, rejection("OperationNotPermitted", "instance '"+id+"' is protected"))
		}
	}
	var items []string
	for _, id := range ids {
		i := c.instances[id]
		if spared[i.Zone] {
			continue
		}
		if i.Terminations++; i.Ignores > 0 {
			i.Ignores--
		} else if i.State != Terminated {
			i.State = ShuttingDown
		}
		items = append(items, element("item", leaf("instanceId", id), element("currentState", leaf("name", ShuttingDown))))
	}
	return element("instancesSet", items...), failed
}

func (c *Cloud) describeMembers(ids []string, _ url.Values) (string, *failure) {
	var members []string
	for _, id := range ids {
		i := c.instances[id]
		if i == nil || i.Group == "" {
			continue
		}
		state := "InService"
		if group := c.groups[i.Group]; !i.leftGroupAt.IsZero() && time.Since(i.leftGroupAt) >= group.Lag {
			if state = "Terminating"; group.Hook {
				state = "Terminating:Wait"
			}
		}
		members = append(members, element("member", leaf("InstanceId", id), leaf("AutoScalingGroupName", i.Group), leaf("LifecycleState", cmp.Or(i.Lifecycle, state))))
	}
	return element("AutoScalingInstances", members...), nil
}

func (c *Cloud) describeGroups(names []string, _ url.Values) (string, *failure) {
	var members []string
	for _, name := range names {
		if group := c.groups[name]; group != nil {
			members = append(members, element("member", leaf("AutoScalingGroupName", name), leaf("MinSize", group.Min), leaf("DesiredCapacity", group.Desired)))
		}
	}
	return element("AutoScalingGroups", members...), nil
}

// terminateMember assumes the worst of a repeated call: it shrinks the group again.
func (c *Cloud) terminateMember(ids []string, form url.Values) (string, *failure) {
	i := c.instances[ids[0]]
	switch {
	case i == nil || i.Group == "":
		return "", rejection("ValidationError", "no group has instance "+ids[0])
	case i.Denied:
		return "", &failure{http.StatusForbidden, "AccessDenied", "not allowed"}
	}
	group := c.groups[i.Group]
	if form.Get("ShouldDecrementDesiredCapacity") == "true" {
		if group.Desired <= group.Min {
			return "", rejection("ValidationError", "the group would be too small")
		}
		group.Desired--
	}
	i.Terminations++
	if i.leftGroupAt = time.Now(); !group.Hook {
		i.State = ShuttingDown
	}
	return element("Activity", leaf("StatusCode", "InProgress")), nil
}

// list reads a parameter that is either single or numbered from 1.
func list(form url.Values, name string) []string {
	values := form[name]
	for n := 1; form.Has(fmt.Sprint(name, ".", n)); n++ {
		values = append(values, form.Get(fmt.Sprint(name, ".", n)))
	}
	return values
}

func element(name string, children ...string) string {
	return "<" + name + ">" + strings.Join(children, "") + "</" + name + ">"
}

func leaf[T ~string | int | bool](name string, value T) string {
	return element(name, html.EscapeString(fmt.Sprint(value)))
}
