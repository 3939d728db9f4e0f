name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - uses: mamba-org/setup-micromamba@v2
      - run: bash .ci/run

  oldest-kubernetes:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - uses: mamba-org/setup-micromamba@v2
      - run: make test KUBERNETES_VERSION=1.30.3

  kind:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - uses: mamba-org/setup-micromamba@v2
      - name: Create a cluster
        run: |
          go install sigs.k8s.io/kind@v0.33.0
          kind create cluster --name sundown --wait 2m --config - <<EOF
          kind: Cluster
          apiVersion: kind.x-k8s.io/v1alpha4
          nodes: [{role: control-plane}, {role: worker}, {role: worker}]
          EOF
      # On the control plane, since the suite drains and destroys workers.
      - name: Install cert-manager
        run: |
          kubectl apply -f https://github.com/cert-manager/cert-manager/releases/download/v1.21.3/cert-manager.yaml
          for deployment in cert-manager cert-manager-cainjector cert-manager-webhook; do
            kubectl -n cert-manager patch deployment "$deployment" -p '{"spec": {"template": {"spec": {
              "nodeSelector": {"node-role.kubernetes.io/control-plane": ""},
              "tolerations": [{"key": "node-role.kubernetes.io/control-plane"}]}}}}'
            kubectl -n cert-manager rollout status deployment "$deployment" --timeout=3m
          done
      - run: make e2e-kind KIND_CLUSTER=sundown CONFIG=default
