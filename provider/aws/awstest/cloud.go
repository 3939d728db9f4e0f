package awstest

import (
	"fmt"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/time/rate"
)

// What every fake cloud is set up with.
const (
	ClusterName = "test"
	ClusterTag  = "kubernetes.io/cluster/" + ClusterName
	Region      = "eu-west-1"
)

// Action names an API call.
type Action string

// The calls that the fake answers.
const (
	Describe          Action = "DescribeInstances"
	DescribeAttribute Action = "DescribeInstanceAttribute"
	Terminate         Action = "TerminateInstances"
	DescribeMembers   Action = "DescribeAutoScalingInstances"
	DescribeGroups    Action = "DescribeAutoScalingGroups"
	TerminateMember   Action = "TerminateInstanceInAutoScalingGroup"
)

// State is an instance's state in EC2.
type State string

// The states. An instance stays ShuttingDown until [Cloud.Finish].
const (
	Running      State = "running"
	Stopped      State = "stopped"
	ShuttingDown State = "shutting-down"
	Terminated   State = "terminated"
)

// Instance is an EC2 instance.
type Instance struct {
	ID, DNSName, Zone, Tag, Group string
	State                         State
	Protected                     bool
	// Denied makes IAM refuse to terminate it, without naming it.
	Denied bool
	// Unlisted hides it from EC2's API.
	Unlisted bool
	// Lifecycle, if set, is its state in its group, such as Warmed:Running.
	Lifecycle string
	// Ignores is how many more calls to terminate it are accepted to no effect.
	Ignores int
	// Terminations counts the accepted calls.
	Terminations int

	leftGroupAt time.Time
}

// ProviderID is what the instance's Node would carry.
func (i Instance) ProviderID() string { return "aws:///" + i.Zone + "/" + i.ID }

// Group is an Auto Scaling group.
type Group struct {
	Min, Desired int
	// Hook keeps a leaving instance running until [Cloud.Finish].
	Hook bool
	// Lag is how long a leaving instance is still described as InService.
	Lag time.Duration
}

// Fault is something that goes wrong with one call.
type Fault int

// The faults.
const (
	// Throttle rejects the call as if others had emptied the bucket.
	Throttle Fault = iota + 1
	// LoseReply carries the call out, and answers as a gateway that timed out.
	LoseReply
	// Hang neither carries the call out nor answers.
	Hang
)

// Cloud is one region of one account, and an [net/http.Handler].
type Cloud struct {
	mu             sync.Mutex
	instances      map[string]*Instance
	groups         map[string]*Group
	buckets        map[Action]*rate.Limiter
	instanceBucket *rate.Limiter
	faults         map[Action][]Fault
	before         map[Action]func()
	calls          map[Action][][]string
	overruns       int
	disrupted      string
}

// New returns an empty cloud.
func New() *Cloud {
	return &Cloud{
		instances: map[string]*Instance{}, groups: map[string]*Group{},
		faults: map[Action][]Fault{}, before: map[Action]func(){}, calls: map[Action][][]string{},
		buckets: map[Action]*rate.Limiter{
			Describe: rate.NewLimiter(20, 100), DescribeAttribute: rate.NewLimiter(20, 100), Terminate: rate.NewLimiter(5, 100),
		},
		instanceBucket: rate.NewLimiter(20, 1000),
	}
}

// Start serves a new cloud on loopback until the test ends, and calls [Setenv].
func Start(t *testing.T) *Cloud {
	cloud := New()
	server := httptest.NewServer(cloud)
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	Setenv(t, server.URL)
	return cloud
}

// Setenv confines the SDK, in this process and those it starts, to the endpoint and to made-up keys.
func Setenv(t *testing.T, endpoint string) {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") {
			t.Setenv(name, "") // so that it is restored
			if err := os.Unsetenv(name); err != nil {
				t.Fatal(err)
			}
		}
	}
	for name, value := range map[string]string{
		"AWS_ENDPOINT_URL": endpoint, "AWS_REGION": Region, "AWS_EC2_METADATA_DISABLED": "true",
		"AWS_ACCESS_KEY_ID": "testing", "AWS_SECRET_ACCESS_KEY": "testing",
		"AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull,
	} {
		t.Setenv(name, value)
	}
}

// Launch adds a running instance of the cluster. Instances alternate between two zones.
func (c *Cloud) Launch(edits ...func(*Instance)) Instance {
	c.mu.Lock()
	defer c.mu.Unlock()
	n := len(c.instances) + 1
	instance := &Instance{
		ID: fmt.Sprintf("i-%017x", n), DNSName: fmt.Sprintf("ip-10-0-%d-%d.%s.compute.internal", n/256, n%256, Region),
		Zone: Region + string("ab"[n%2]), Tag: ClusterTag, State: Running,
	}
	for _, edit := range edits {
		edit(instance)
	}
	c.instances[instance.ID] = instance
	return *instance
}

// InGroup puts an instance in a group that [Cloud.SetGroup] has made.
func InGroup(name string) func(*Instance) { return func(i *Instance) { i.Group = name } }

// Edit changes an instance, and returns the result.
func (c *Cloud) Edit(id string, edit func(*Instance)) Instance {
	c.mu.Lock()
	defer c.mu.Unlock()
	edit(c.instances[id])
	return *c.instances[id]
}

// Instance returns an instance as it is now.
func (c *Cloud) Instance(id string) Instance { return c.Edit(id, func(*Instance) {}) }

// Finish makes an instance terminated, which strips it of its name, its tags and its group.
func (c *Cloud) Finish(id string) {
	c.Edit(id, func(i *Instance) { i.State, i.DNSName, i.Tag, i.Group = Terminated, "", "", "" })
}

// SetGroup creates or replaces a group.
func (c *Cloud) SetGroup(name string, group Group) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.groups[name] = &group
}

// Desired returns a group's desired capacity.
func (c *Cloud) Desired(group string) int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.groups[group].Desired
}

// Disrupt makes DescribeInstances fail, unless it names only instances in other zones.
func (c *Cloud) Disrupt(zone string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.disrupted = zone
}

// Inject queues one fault for each of the action's next calls.
func (c *Cloud) Inject(action Action, faults ...Fault) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.faults[action] = append(c.faults[action], faults...)
}

// Before runs f whenever a call of the action has arrived, before it is looked at.
func (c *Cloud) Before(action Action, f func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.before[action] = f
}

// Calls returns the ids or names in each call of the action so far, whatever its outcome.
func (c *Cloud) Calls(action Action) [][]string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.calls[action]
}

// Overruns counts the calls that found a bucket empty.
func (c *Cloud) Overruns() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.overruns
}
