package e2e

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sundown-dev/sundown/provider"
	"github.com/sundown-dev/sundown/provider/httpapi"
)

// ProviderCall is one call that reached the fake provider.
type ProviderCall struct {
	httpapi.Request
	At   time.Time
	Path string
	// Live is the Node as the API server had it when a terminate call came. It is nil if there was none.
	Live *corev1.Node
	// LivePods are the node's pods at that moment. It is nil if they could not be read.
	LivePods *corev1.PodList
}

// MachineLog is what has happened to a machine.
type MachineLog struct {
	Calls []ProviderCall
	// Faults counts the calls that met another answer than [Obeys].
	Faults int
	// Accepted is when its termination began, and Went when it was gone. Each is zero until then.
	Accepted, Went time.Time
}

// Terminates returns the terminate calls.
func (l MachineLog) Terminates() (calls []ProviderCall) {
	for _, call := range l.Calls {
		if call.Path == httpapi.PathTerminate {
			calls = append(calls, call)
		}
	}
	return calls
}

func (l MachineLog) state() provider.State {
	switch {
	case !l.Went.IsZero():
		return provider.Gone
	case !l.Accepted.IsZero():
		return provider.Terminating
	}
	return provider.Running
}

// fakeProvider is the HTTP provider of every controller. It has a running machine for any node's name.
type fakeProvider struct {
	*httptest.Server
	nodes client.Reader

	mu       sync.Mutex
	machines map[string]*Machine
}

func startFakeProvider(nodes client.Reader) *fakeProvider {
	p := &fakeProvider{nodes: nodes, machines: map[string]*Machine{}}
	mux := http.NewServeMux()
	mux.HandleFunc("POST "+httpapi.PathTerminate, p.serve)
	mux.HandleFunc("POST "+httpapi.PathStatus, p.serve)
	p.Server = httptest.NewServer(mux)
	return p
}

func (p *fakeProvider) machine(node string) *Machine {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.machines[node] == nil {
		p.machines[node] = &Machine{answers: map[string]Answer{}, changed: make(chan struct{})}
	}
	return p.machines[node]
}

func (p *fakeProvider) serve(w http.ResponseWriter, r *http.Request) {
	call := ProviderCall{At: time.Now(), Path: r.URL.Path}
	if err := json.NewDecoder(r.Body).Decode(&call.Request); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	if call.Path == httpapi.PathTerminate {
		call.Live, call.LivePods = p.readLive(context.WithoutCancel(r.Context()), call.Node)
	}
	answer, state := p.machine(call.Node).receive(r.Context(), call)
	switch {
	case answer.hangs || answer.losesReply:
		if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
			_ = conn.Close()
		}
	case answer.code == http.StatusConflict:
		w.WriteHeader(answer.code)
		_ = json.NewEncoder(w).Encode(httpapi.Refusal{Message: answer.message})
	case answer.code != 0:
		http.Error(w, answer.message, answer.code)
	default:
		_ = json.NewEncoder(w).Encode(httpapi.Reply{State: state})
	}
}

// readLive returns nil for what it cannot read.
func (p *fakeProvider) readLive(ctx context.Context, name string) (*corev1.Node, *corev1.PodList) {
	node, pods := NodeNamed(name), &corev1.PodList{}
	if p.nodes.Get(ctx, client.ObjectKeyFromObject(node), node) != nil {
		return nil, nil
	}
	if p.nodes.List(ctx, pods, client.MatchingFields{"spec.nodeName": name}) != nil {
		return node, nil
	}
	return node, pods
}
