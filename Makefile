.DEFAULT_GOAL := help
.PHONY: help build generate verify test lint demo cluster clean

CACHE := $(abspath $(or $(SUNDOWN_CACHE),.cache))

CONTROLLER_GEN_VERSION := v0.23.0
CONTROLLER_GEN_DIR := $(CACHE)/controller-gen-$(CONTROLLER_GEN_VERSION)
CONTROLLER_GEN := $(CONTROLLER_GEN_DIR)/controller-gen

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  make %-9s %s\n", $$1, $$2 }' Makefile

# exec, not `go run`: signals reach the demo itself, and make waits for its clean-up.
demo: ## Delete a node on a throwaway local cluster, and watch it drain
	go build -o bin/demo ./hack/demo
	@exec bin/demo

cluster: ## Start that cluster and leave it running to play with
	go build -o bin/demo ./hack/demo
	@exec bin/demo --keep

build: ## Build the controller and the kubectl plugin into bin/
	go build -o bin/ ./cmd/...

# Installing first keeps a slow download out of the tests' timeouts. -count=1 because
# Go's test cache does not see the sources of the binary that e2e builds.
test: ## Run every test with the race detector, installing what they need
	go run ./hack/install etcd kube-apiserver kube-controller-manager kube-scheduler kubectl >/dev/null
	go test -race -count=1 -timeout 30m ./...

lint: ## Run golangci-lint and go vet
	linter="$$(go run ./hack/install golangci-lint)" && "$$linter" run ./...
	go vet ./...

generate: ## Regenerate the deep copies, the CRD and the phase diagram
	@test -x "$(CONTROLLER_GEN)" || GOBIN="$(CONTROLLER_GEN_DIR)" go install sigs.k8s.io/controller-tools/cmd/controller-gen@$(CONTROLLER_GEN_VERSION)
	"$(CONTROLLER_GEN)" object paths=./api/...
	"$(CONTROLLER_GEN)" crd paths=./api/... output:crd:dir=config/crd
	go run ./hack/diagram docs/phases.md

# Compares with a snapshot, not with git, so that uncommitted work does not count as stale.
GENERATED := api config/crd docs/phases.md
verify: ## Fail if go.mod is untidy or generated files were stale (this refreshes them)
	@go mod tidy -diff || { echo "go.mod or go.sum is untidy: run 'go mod tidy'" >&2; exit 1; }
	@set -e; before="$$(mktemp -d)"; trap 'rm -rf "$$before"' EXIT; \
	tar -cf - $(GENERATED) | tar -xf - -C "$$before"; \
	$(MAKE) --no-print-directory generate; \
	stale=; for path in $(GENERATED); do diff -ruN "$$before/$$path" "$$path" || stale=1; done; \
	test -z "$$stale" || { echo "generated files were stale: commit the changes above" >&2; exit 1; }

clean: ## Remove bin/ and .cache/ (but not a cache that SUNDOWN_CACHE puts elsewhere)
	rm -rf bin .cache
