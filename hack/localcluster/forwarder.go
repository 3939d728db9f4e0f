package localcluster

import (
	"context"
	"io"
	"net"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"
)

// probeTimeout is generous, as a busy machine must not look like an outage.
const probeTimeout = 5 * time.Second

// endpoint is one replica behind the forwarder.
type endpoint struct {
	address string
	ready   func(context.Context) error
	// probes lets connections that come together share one. A Service probes for none of them, so a burst must not pay for thousands.
	probes singleflight.Group
}

// forwarder stands in for the webhook's Service: one stable address that sends
// each connection to the next ready endpoint, and resets it when there is none.
type forwarder struct {
	listener net.Listener
	cancel   context.CancelFunc
	running  sync.WaitGroup

	mu        sync.Mutex
	endpoints []*endpoint // the next to be tried is first
	open      map[net.Conn]*endpoint
	outages   int
}

func newForwarder() (*forwarder, error) {
	listener, err := net.Listen("tcp", address(0))
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(context.Background())
	f := &forwarder{listener: listener, cancel: cancel, open: map[net.Conn]*endpoint{}}
	f.running.Go(func() {
		for ctx.Err() == nil {
			conn, err := listener.Accept()
			if err != nil {
				time.Sleep(time.Millisecond) // closing, or out of descriptors for now
				continue
			}
			f.running.Go(func() { f.serve(ctx, conn) })
		}
	})
	return f, nil
}

func (f *forwarder) address() string { return f.listener.Addr().String() }

func (f *forwarder) close() error {
	f.cancel()
	err := f.listener.Close()
	f.running.Wait()
	return err
}

func (f *forwarder) add(e *endpoint) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if !slices.Contains(f.endpoints, e) {
		f.endpoints = append(f.endpoints, e)
	}
}

// remove sends an endpoint no new connections. Open ones carry on, as with a Service.
func (f *forwarder) remove(e *endpoint) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.endpoints = slices.DeleteFunc(f.endpoints, func(other *endpoint) bool { return other == e })
}

// disconnect ends an endpoint's connections, which the API server would reuse.
func (f *forwarder) disconnect(e *endpoint) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for conn, to := range f.open {
		if to == e {
			closeQuietly(conn)
		}
	}
}

// suspend makes every endpoint unreachable until resume is called.
func (f *forwarder) suspend() (resume func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.outages++
	for conn := range f.open {
		closeQuietly(conn)
	}
	return func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.outages--
	}
}

func (f *forwarder) serve(ctx context.Context, caller net.Conn) {
	defer closeQuietly(caller)
	defer context.AfterFunc(ctx, func() { closeQuietly(caller) })()
	for _, e := range f.rotate() {
		if f.forward(ctx, caller, e) {
			return
		}
	}
	if tcp, ok := caller.(*net.TCPConn); ok {
		_ = tcp.SetLinger(0) // a reset is the nearest thing to a refusal, once accepted
	}
}

func (f *forwarder) rotate() []*endpoint {
	f.mu.Lock()
	defer f.mu.Unlock()
	order := slices.Clone(f.endpoints)
	if len(order) > 1 {
		f.endpoints = slices.Concat(order[1:], order[:1])
	}
	return order
}

// forward reports whether the endpoint took the connection, when that has ended.
func (f *forwarder) forward(ctx context.Context, caller net.Conn, e *endpoint) bool {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	if _, err, _ := e.probes.Do("", func() (any, error) { return nil, e.ready(ctx) }); err != nil {
		return false
	}
	replica, err := new(net.Dialer).DialContext(ctx, "tcp", e.address)
	if err != nil {
		return false
	}
	defer closeQuietly(replica)
	if !f.track(caller, e) {
		return false
	}
	defer f.untrack(caller)

	// Either side ending, for whatever reason, ends both.
	f.running.Go(func() {
		_, _ = io.Copy(replica, caller)
		closeQuietly(replica)
	})
	_, _ = io.Copy(caller, replica)
	return true
}

// track refuses an endpoint that left while it was being probed.
func (f *forwarder) track(conn net.Conn, e *endpoint) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.outages > 0 || !slices.Contains(f.endpoints, e) {
		return false
	}
	f.open[conn] = e
	return true
}

func (f *forwarder) untrack(conn net.Conn) {
	f.mu.Lock()
	defer f.mu.Unlock()
	delete(f.open, conn)
}

// closeQuietly closes a connection that may be closed already.
func closeQuietly(conn net.Conn) { _ = conn.Close() }
