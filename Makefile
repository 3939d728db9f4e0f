.DEFAULT_GOAL := help
.PHONY: help bench build image dist deploy undeploy generate verify baseline test fuzz soak e2e-kind e2e-capi e2e-autoscaler lint demo cluster clean

CACHE := $(abspath $(or $(SUNDOWN_CACHE),.cache))

CONTROLLER_GEN_VERSION := v0.23.0
CONTROLLER_GEN_DIR := $(CACHE)/controller-gen-$(CONTROLLER_GEN_VERSION)
CONTROLLER_GEN := $(CONTROLLER_GEN_DIR)/controller-gen

VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
IMAGE ?= sundown:dev
ARCH ?= $(shell go env GOARCH)
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
CONFIG ?= selfsigned
TIMEOUT ?= 4m
SUNDOWN ?= go run ./cmd/sundown
REPOSITORY ?= sundown
DOWNLOAD_URL ?= https://github.com/sundown-dev/sundown/releases/download/$(VERSION)
# The local cluster's, such as 1.30.3. Empty means the default in hack/programs.
export KUBERNETES_VERSION
RELEASE_FLAGS = -trimpath -ldflags '-s -w -X github.com/sundown-dev/sundown/internal/version.release=$(VERSION)'

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / { printf "  make %-14s %s\n", $$1, $$2 }' Makefile

# exec, not `go run`: signals reach the demo itself, and make waits for its clean-up.
demo: ## Delete a node on a throwaway local cluster, and watch it drain
	go build -o bin/demo ./hack/demo
	@exec bin/demo

cluster: ## Start that cluster and leave it running to play with
	go build -o bin/demo ./hack/demo
	@exec bin/demo --keep

build: ## Build the controller and the kubectl plugin into bin/
	go build -o bin/ ./cmd/...

image: ## Build the image IMAGE for ARCH (amd64 or arm64), from scratch
	rm -rf bin/image
	CGO_ENABLED=0 GOOS=linux GOARCH=$(ARCH) go build $(RELEASE_FLAGS) -o bin/image/sundown-$(ARCH) ./cmd/sundown
	cp Dockerfile bin/image/
	docker build --platform linux/$(ARCH) --build-arg TARGETARCH=$(ARCH) -t $(IMAGE) bin/image

dist: ## Build a release into dist/: archives for PLATFORMS, the chart, manifests and a krew manifest
	VERSION="$(VERSION)" PLATFORMS="$(PLATFORMS)" REPOSITORY="$(REPOSITORY)" DOWNLOAD_URL="$(DOWNLOAD_URL)" RELEASE_FLAGS="$(RELEASE_FLAGS)" hack/dist.sh

# In an upgrade the webhook configuration goes last, so that deletes go on working even if the new pods never start.
APPLY = kubectl kustomize config/$(CONFIG) | sed 's|image: sundown:dev$$|image: $(IMAGE)|' | kubectl apply -f -
AWAIT_ROLLOUT = kubectl -n sundown-system rollout status deployment/sundown --timeout=3m
deploy: ## Install config/CONFIG (selfsigned or default) with IMAGE, in kubectl's current cluster
	test -z "$$(kubectl get validatingwebhookconfiguration sundown --ignore-not-found -o name)" || \
		{ $(APPLY) -l '!sundown.dev/managed-path' && $(AWAIT_ROLLOUT); }
	$(APPLY)
	$(AWAIT_ROLLOUT)

# Sundown has to be running to take its marks off the nodes, so it goes last. config/selfsigned
# covers config/default too, whose certificates go with the namespace.
undeploy: ## Uninstall: delete the policies, wait until the nodes are released, remove the rest
	KUBECONFIG="$${KUBECONFIG:-$$HOME/.kube/config}" $(SUNDOWN) uninstall --timeout=$(TIMEOUT)
	kubectl delete --ignore-not-found -k config/selfsigned

# Installing first keeps a slow download out of the tests' timeouts. -count=1 because
# Go's test cache does not see the sources of the binary that e2e builds.
test: ## Run every test with the race detector, installing what they need
	go run ./hack/install etcd kube-apiserver kube-controller-manager kube-scheduler kubectl >/dev/null
	@go run ./hack/install moto_server >/dev/null || { test -z "$$SUNDOWN_REQUIRE_MOTO" && echo "moto could not be installed, so the AWS tests that need it are left out" >&2; }
	go test -race -count=1 -timeout 45m ./...

FUZZ_TIME ?= 10s
fuzz: ## Fuzz the webhook and each parser for FUZZ_TIME; `make test` only replays their seeds
	@set -e; grep -rEo --include='*_test.go' '^func Fuzz[A-Za-z]+' api provider webhook | while IFS=': ' read -r file _ name; do \
		echo "$$name"; go test "./$$(dirname "$$file")" -run '^$$' -fuzz "^$$name\$$" -fuzztime $(FUZZ_TIME) </dev/null; \
	done

e2e-kind: ## Test the image on a throwaway kind cluster, or on KIND_CLUSTER, which loses a worker
	hack/kind/build.sh
	hack/kind/run.sh

bench: ## Measure Sundown beside kubectl drain, Karpenter and the floor; see docs/performance.md
	go build -o bin/bench ./bench
	go build -C bench/etcd -o "$(CURDIR)/bin/bench-etcd/etcd" go.etcd.io/etcd/server/v3
	@PATH="$(CURDIR)/bin/bench-etcd:$$PATH" exec bin/bench -run '$(RUN)' -repeats $(or $(REPEATS),3) -scale $(or $(SCALE),1) -karpenter=$(or $(KARPENTER),true)

e2e-autoscaler: ## Drain a node of a full cluster under drain.reserveRoom, with Karpenter as the autoscaler
	@$(MAKE) --no-print-directory bench RUN='^reserve$$$$' REPEATS=1

# Cluster API's webhook port listens on every interface, so the tests run in a network namespace that has only loopback.
CLUSTER_API_VERSION := v1.13.6
CLUSTER_API := $(CACHE)/cluster-api-$(CLUSTER_API_VERSION)/cluster-api
e2e-capi: ## Test provider ClusterAPI against Cluster API's own controller; needs Linux, unshare and ip
	go run ./hack/install etcd kube-apiserver kube-controller-manager kube-scheduler kubectl >/dev/null
	test -x "$(CLUSTER_API)" || GOBIN="$(dir $(CLUSTER_API))" go install sigs.k8s.io/cluster-api@$(CLUSTER_API_VERSION)
	go mod download sigs.k8s.io/cluster-api@$(CLUSTER_API_VERSION) && go build ./cmd/... && go test -c -o bin/stories.test ./e2e/stories
	cd e2e/stories && SUNDOWN_CLUSTER_API="$(CLUSTER_API)" unshare --map-root-user --net \
		sh -c 'ip link set lo up && exec ../../bin/stories.test -test.v -test.timeout 20m -test.run "$$0"' '$(or $(RUN),^TestWithClusterAPI)'

SEED ?= 1
SOAK_NODES ?= 200
SOAK_KILLS ?= 50
SOAK_FREEZES ?= 1
SOAK_RESTARTS ?= 2
SOAK_ROLL_NODES ?= 45
SOAK_ROLL_KILLS ?= 20
SOAK_TRIGGER_ROUNDS ?= 20
soak: ## Remove 200 nodes amid crashes, faults and cancels chosen by SEED, roll 45 more, run triggers and maintenance, and check every promise
	go run ./hack/install etcd kube-apiserver kube-controller-manager kube-scheduler kubectl >/dev/null
	SOAK_SEED=$(SEED) SOAK_NODES=$(SOAK_NODES) SOAK_KILLS=$(SOAK_KILLS) SOAK_FREEZES=$(SOAK_FREEZES) SOAK_RESTARTS=$(SOAK_RESTARTS) \
		SOAK_ROLL_NODES=$(SOAK_ROLL_NODES) SOAK_ROLL_KILLS=$(SOAK_ROLL_KILLS) SOAK_TRIGGER_ROUNDS=$(SOAK_TRIGGER_ROUNDS) \
		go test -count=1 -timeout 30m -v -run '^TestSoak' ./e2e/stories

# The linter's cache stores findings under absolute paths, and filters them by reading those files.
# Shared between checkouts, it reports findings in generated files of a checkout that is gone.
lint: ## Run golangci-lint, go vet and actionlint
	linter="$$(go run ./hack/install golangci-lint)" && GOLANGCI_LINT_CACHE="$(CURDIR)/.cache/lint-results" "$$linter" run ./...
	go vet ./...
	actionlint="$$(go run ./hack/install actionlint)" && "$$actionlint" .github/workflows/*.yaml

# The chart takes these as they are, but for the namespace.
CHART_SHARES := config/guard/guard.yaml config/guard/seal.yaml config/guard/surge.yaml config/rbac/cluster_role.yaml \
	config/rbac/leader_election.yaml config/manager/availability.yaml config/webhook/service.yaml \
	config/certmanager/certificate.yaml config/selfsigned/secret.yaml config/rbac/webhook_path.yaml \
	config/guard/webhook_limits.yaml config/guard/placeholders.yaml
generate: ## Regenerate the deep copies, the CRD, the reference pages, the guard's keys and the chart's copies of config/
	@test -x "$(CONTROLLER_GEN)" || GOBIN="$(CONTROLLER_GEN_DIR)" go install sigs.k8s.io/controller-tools/cmd/controller-gen@$(CONTROLLER_GEN_VERSION)
	"$(CONTROLLER_GEN)" object paths=./api/...
	"$(CONTROLLER_GEN)" crd paths=./api/... output:crd:dir=config/crd
	go run ./hack/reference
	go run ./hack/guardkeys config/guard/guard.yaml
	rm -rf charts/sundown/crds charts/sundown/files && mkdir -p charts/sundown/crds charts/sundown/files charts/sundown/optional/prometheus
	cp config/prometheus/monitor.yaml config/prometheus/rules.yaml config/prometheus/service.yaml charts/sundown/optional/prometheus/
	cp config/clusterapi/role/role.yaml charts/sundown/optional/
	cp config/crd/sundown.dev_*.yaml charts/sundown/crds/
	cp $(CHART_SHARES) charts/sundown/files/

# Compares with a snapshot, not with git, so that uncommitted work does not count as stale.
GENERATED := api charts config/crd config/guard docs/reference
verify: ## Fail if go.mod is untidy, generated files were stale (this refreshes them), or a released name is lost
	@go mod tidy -diff || { echo "go.mod or go.sum is untidy: run 'go mod tidy'" >&2; exit 1; }
	@set -e; before="$$(mktemp -d)"; trap 'rm -rf "$$before"' EXIT; \
	tar -cf - $(GENERATED) | tar -xf - -C "$$before"; \
	$(MAKE) --no-print-directory generate; \
	stale=; for path in $(GENERATED); do diff -ruN "$$before/$$path" "$$path" || stale=1; done; \
	test -z "$$stale" || { echo "generated files were stale: commit the changes above" >&2; exit 1; }
	go run ./hack/compat

baseline: verify ## At a release: record its Go API, flags, metrics, labels and policy fields for `make verify`
	go run ./hack/compat -renew

clean: ## Remove bin/, dist/ and .cache/ (but not a cache that SUNDOWN_CACHE puts elsewhere)
	rm -rf bin dist .cache
