#!/usr/bin/env bash
# Builds the images, and puts every program that run.sh needs in bin/kind. Only this half downloads anything.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/../.."
kind_version=v0.33.0
bin=$PWD/bin/kind

docker info >/dev/null || { echo "the kind suite needs a running Docker" >&2; exit 1; }
rm -rf "$bin"
mkdir -p "$bin/workload"

command -v kind >/dev/null || GOBIN=$bin go install "sigs.k8s.io/kind@$kind_version"
go run ./hack/install kubectl helm | while read -r program; do ln -s "$program" "$bin/"; done
go build -o "$bin/" ./cmd/... ./examples/http-provider
go test -c -o "$bin/e2e.test" ./e2e/stories

make --no-print-directory image IMAGE=sundown:e2e
CGO_ENABLED=0 GOOS=linux go build -trimpath -o "$bin/workload/" ./hack/kind/workload
cp hack/kind/workload/Dockerfile "$bin/workload/"
docker build -t sundown-workload:e2e "$bin/workload"
