package main

import (
	"context"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"mime"
	"net/http"
	"strings"
	"unicode"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/sundown-dev/sundown/provider"
	"github.com/sundown-dev/sundown/provider/httpapi"
)

const maxRequestBytes = 1 << 20

func newHandler(m *machines) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("POST "+httpapi.PathTerminate, answerWith(m.terminate))
	mux.Handle("POST "+httpapi.PathStatus, answerWith(m.status))
	return authenticated(m.tokenFile, mux)
}

func authenticated(tokenFile string, next http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		token, err := httpapi.ReadToken(tokenFile)
		switch {
		case err != nil:
			slog.Error("cannot check tokens", "problem", err)
			http.Error(w, "the server cannot read its token", http.StatusInternalServerError)
		case token != "" && subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), []byte("Bearer "+token)) != 1:
			http.Error(w, "the bearer token is wrong or missing", http.StatusUnauthorized)
		default:
			next.ServeHTTP(w, r)
		}
	}
}

func answerWith(act func(context.Context, httpapi.Request) (provider.State, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		request, err := readRequest(w, r)
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		state, err := act(r.Context(), request)
		w.Header().Set("Content-Type", "application/json")
		switch {
		case provider.IsRefusal(err):
			w.WriteHeader(http.StatusConflict)
			_ = json.NewEncoder(w).Encode(httpapi.Refusal{Message: err.Error()})
		case err != nil:
			http.Error(w, err.Error(), http.StatusInternalServerError)
		default:
			_ = json.NewEncoder(w).Encode(httpapi.Reply{State: state})
		}
	}
}

func readRequest(w http.ResponseWriter, r *http.Request) (request httpapi.Request, err error) {
	// A web page cannot send this type to loopback without the server's consent.
	if mediaType, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); mediaType != "application/json" {
		return request, errors.New("the Content-Type must be application/json")
	}
	if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxRequestBytes)).Decode(&request); err != nil {
		return request, fmt.Errorf("read the request: %w", err)
	}
	switch {
	case len(validation.IsDNS1123Subdomain(request.Node)) > 0:
		// A valid name starts with a letter or a digit, so no command takes it for an option.
		return request, errors.New("node is not a valid name for a Node")
	case request.UID == "":
		return request, errors.New("uid is missing")
	case strings.ContainsFunc(string(request.UID)+request.ProviderID+request.SystemUUID+request.MachineID, unicode.IsControl):
		return request, errors.New("uid, providerID, systemUUID or machineID holds a control character")
	}
	return request, nil
}
