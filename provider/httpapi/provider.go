package httpapi

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/sundown-dev/sundown/internal/text"
	"github.com/sundown-dev/sundown/provider"
)

const (
	// maxCalls is for each path, so that terminations that hang do not hold up the preflights.
	maxCalls       = 64
	maxReplyBytes  = 64 << 10
	maxErrorLength = 400
	connectTimeout = 10 * time.Second
)

// Provider speaks the protocol to one server.
type Provider struct {
	client            *http.Client
	tokenFile         string
	terminate, status endpoint
}

type endpoint struct {
	url   string
	slots chan struct{}
}

// New checks the options and the files that they name. It does not call the server.
func New(options Options) (*Provider, error) {
	base, err := options.base()
	if err != nil {
		return nil, err
	}
	tlsConfig, err := options.tlsConfig()
	if err != nil {
		return nil, err
	}
	if _, err := ReadToken(options.TokenFile); err != nil {
		return nil, err
	}
	at := func(path string) endpoint {
		return endpoint{url: base.JoinPath(path).String(), slots: make(chan struct{}, maxCalls)}
	}
	return &Provider{
		tokenFile: options.TokenFile, terminate: at(PathTerminate), status: at(PathStatus),
		client: &http.Client{
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
			Transport: &http.Transport{
				Proxy:                  http.ProxyFromEnvironment,
				DialContext:            (&net.Dialer{Timeout: connectTimeout}).DialContext,
				TLSClientConfig:        tlsConfig,
				TLSHandshakeTimeout:    connectTimeout,
				MaxIdleConnsPerHost:    maxCalls,
				IdleConnTimeout:        30 * time.Second,
				MaxResponseHeaderBytes: maxReplyBytes,
			},
		},
	}, nil
}

// Check asks for the machine's status, which the server may refuse.
func (p *Provider) Check(ctx context.Context, machine provider.Machine) (provider.State, error) {
	return p.call(ctx, p.status, machine)
}

// Terminate asks the server to terminate the machine.
func (p *Provider) Terminate(ctx context.Context, machine provider.Machine) (provider.State, error) {
	return p.call(ctx, p.terminate, machine)
}

// Status asks for the machine's status.
func (p *Provider) Status(ctx context.Context, machine provider.Machine) (provider.State, error) {
	return p.call(ctx, p.status, machine)
}

func (p *Provider) call(ctx context.Context, to endpoint, machine provider.Machine) (provider.State, error) {
	ctx, cancel := context.WithTimeout(ctx, provider.CallTimeout)
	defer cancel()
	select {
	case to.slots <- struct{}{}:
		defer func() { <-to.slots }()
	case <-ctx.Done():
		return "", fmt.Errorf("POST %s: waiting behind other calls: %w", to.url, ctx.Err())
	}
	token, err := ReadToken(p.tokenFile)
	if err != nil {
		return "", err
	}
	state, err := p.post(ctx, to.url, token, machine)
	switch {
	case err == nil:
		return state, nil
	case provider.IsRefusal(err):
		return "", &provider.Refusal{Message: redact(err, token)}
	case ctx.Err() != nil:
		return "", fmt.Errorf("POST %s: no answer: %w", to.url, ctx.Err())
	}
	return "", fmt.Errorf("POST %s: %s", to.url, redact(err, token))
}

func (p *Provider) post(ctx context.Context, address, token string, machine provider.Machine) (provider.State, error) {
	if machine.Labels == nil {
		machine.Labels = map[string]string{}
	}
	body, err := json.Marshal(Request{
		Node: machine.Node, UID: machine.UID, ProviderID: machine.ProviderID, Labels: machine.Labels, Replace: machine.Replace,
		SystemUUID: machine.SystemUUID, MachineID: machine.MachineID,
	})
	if err != nil {
		return "", err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(body))
	if err != nil {
		return "", err
	}
	request.Header.Set("Content-Type", "application/json")
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := p.client.Do(request)
	if err != nil {
		return "", cause(err)
	}
	defer func() { _ = response.Body.Close() }()
	if body, err = io.ReadAll(io.LimitReader(response.Body, maxReplyBytes+1)); err != nil {
		return "", fmt.Errorf("read the reply: %w", cause(err))
	}
	return interpret(response.StatusCode, body)
}

func interpret(code int, body []byte) (provider.State, error) {
	var reply Reply
	var refusal Refusal
	switch {
	case len(body) > maxReplyBytes:
		return "", fmt.Errorf("status %d, with a reply of more than %d bytes", code, maxReplyBytes)
	case code == http.StatusOK:
		err := json.Unmarshal(body, &reply)
		if err != nil || (reply.State != provider.Running && reply.State != provider.Terminating && reply.State != provider.Gone) {
			return "", fmt.Errorf(`want {"state": "running" | "terminating" | "gone"}, got: %s`, body)
		}
		return reply.State, nil
	case code == http.StatusConflict:
		_ = json.Unmarshal(body, &refusal) // The status is the refusal, whatever form its reason takes.
		return "", &provider.Refusal{Message: cmp.Or(refusal.Message, strings.TrimSpace(string(body)), "the server gave no reason")}
	case code/100 == 3:
		return "", fmt.Errorf("status %d: redirects are not followed; use the final URL", code)
	}
	return "", fmt.Errorf("status %d: %s", code, cmp.Or(strings.TrimSpace(string(body)), http.StatusText(code)))
}

// cause leaves out the local port, which would change the Node's detail with every try.
func cause(err error) error {
	if op, ok := errors.AsType[*net.OpError](err); ok {
		return fmt.Errorf("%s: %w", op.Op, op.Err)
	}
	if wrapper, ok := errors.AsType[*url.Error](err); ok {
		return wrapper.Err
	}
	return err
}

// redact makes an error safe to put on a Node, which many users can read. The server may have echoed the token.
func redact(err error, token string) string {
	message := err.Error()
	if token != "" {
		message = strings.ReplaceAll(message, token, "[token]")
	}
	return text.Clip(text.Line(message), maxErrorLength)
}
