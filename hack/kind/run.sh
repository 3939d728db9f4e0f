#!/usr/bin/env bash
# Installs what build.sh built in a kind cluster, and runs the suite there. Arguments go to the test binary.
#
#   KIND_CLUSTER  an existing cluster with two workers, of which one is destroyed; by default, one of our own
#   CONFIG        selfsigned, or default for a cluster that has cert-manager
#   RUN           a pattern of tests to run in place of the list below
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/../.."
export PATH=$PWD/bin/kind:$PATH CONFIG=${CONFIG:-selfsigned} IMAGE=sundown:e2e SUNDOWN=$PWD/bin/kind/sundown
die() { echo "$*" >&2; exit 1; }

# Beside those that need kind: tests that need no simulated kubelet, no fake provider, and at most two nodes.
tests=(
  'TestOnKind.*'
  TestACancelKeepsAnOperatorsCordon
  TestADryRunChangesNothing
  TestDeletingAgainDoesNotRestartTheRemoval
  TestDeletingSeveralNodesByName
  TestUnderHoldADeleteCannotBeCancelled
)
pattern=${RUN:-^($(IFS='|' && echo "${tests[*]}"))$}

[ -x bin/kind/e2e.test ] || die "nothing is built: run hack/kind/build.sh first"
[[ $CONFIG =~ ^(selfsigned|default)$ ]] || die "CONFIG is '$CONFIG'; want selfsigned or default"

work=$(mktemp -d)
own=
clean_up() {
  [ -z "$own" ] || kind delete cluster --name "$own"
  rm -rf "$work"
}
trap clean_up EXIT
export KUBECONFIG=$work/kubeconfig KUBERC=off # never the user's

cluster=${KIND_CLUSTER:-}
if [ -z "$cluster" ]; then
  [ "$CONFIG" = selfsigned ] || die "CONFIG=default needs cert-manager: set KIND_CLUSTER to a cluster that has it"
  cluster=sundown-e2e-$$
  own=$cluster
  kind create cluster --name "$cluster" --config hack/kind/cluster.yaml --wait 3m
elif ! grep -Fxq -- "$cluster" <<<"$(kind get clusters)"; then
  die "KIND_CLUSTER is '$cluster', which is not a kind cluster: see 'kind get clusters'"
fi
kind get kubeconfig --name "$cluster" >"$KUBECONFIG"
role=node-role.kubernetes.io/control-plane
[ "$(kubectl get nodes -l "!$role" -o name | wc -l)" -ge 2 ] || die "cluster $cluster needs two workers, and each run destroys one"
kind load docker-image --name "$cluster" "$IMAGE" sundown-workload:e2e

# The tests remove the workers again and again, so everything else has to live on the control plane.
kubectl taint nodes -l "$role" "$role:NoSchedule" --overwrite >/dev/null # taking off a missing taint fails
kubectl taint nodes -l "$role" "$role:NoSchedule-"
kubectl drain -l "!$role" --ignore-daemonsets --delete-emptydir-data --timeout=2m
if [ "$CONFIG" = default ]; then kubectl wait deployments --all -A --for=condition=Available --timeout=3m; fi
# The tag never changes, so the pods of an earlier run would keep the earlier image.
kubectl delete deployment sundown -n sundown-system --ignore-not-found --cascade=foreground
make --no-print-directory deploy

e2e.test -kind "$cluster" -test.v -test.timeout 20m -test.run "$pattern" "$@"
