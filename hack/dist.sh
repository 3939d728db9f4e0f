#!/usr/bin/env bash
# Builds into dist/ all that a release publishes, and the folder that its image is built from. Run it by `make dist`, which sets:
#
#   VERSION        such as v1.2.3
#   PLATFORMS      such as "linux/amd64 darwin/arm64"
#   REPOSITORY     where the image will be, without a tag
#   DOWNLOAD_URL   where the archives will be
#   RELEASE_FLAGS  for go build
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
tools=$(go run ./hack/install kubectl helm)
{ read -r kubectl && read -r helm; } <<<"$tools"
# Helm and krew take only a semantic version.
semver=${VERSION#v}
[[ $semver =~ ^[0-9]+\.[0-9]+\.[0-9]+ ]] || semver=0.0.0-g$VERSION
sha256() { if command -v sha256sum >/dev/null; then sha256sum "$@"; else shasum -a 256 "$@"; fi; }

rm -rf dist
stage=dist/stage
mkdir -p "$stage" dist/image
cp Dockerfile dist/image/
cp -R README.md CONTRIBUTING.md config charts docs "$stage"
sed "s|^  repository: sundown$|  repository: $REPOSITORY|" charts/sundown/values.yaml >"$stage/charts/sundown/values.yaml"
sed "s|^version: .*|version: $semver|; s|^appVersion: .*|appVersion: \"$VERSION\"|" charts/sundown/Chart.yaml >"$stage/charts/sundown/Chart.yaml"
sed "s|image: sundown:dev$|image: $REPOSITORY:$VERSION|" config/manager/deployment.yaml >"$stage/config/manager/deployment.yaml"

"$helm" package "$stage/charts/sundown" --destination dist >/dev/null
"$kubectl" kustomize "$stage/config/selfsigned" >dist/install.yaml
"$kubectl" kustomize "$stage/config/default" >dist/install-cert-manager.yaml
cat >dist/krew.yaml <<EOF
apiVersion: krew.googlecontainertools.github.com/v1alpha2
kind: Plugin
metadata:
  name: sundown
spec:
  version: v$semver
  shortDescription: Show and control the removal of nodes
  description: Previews, requests, follows and cancels the removal of nodes in a cluster that runs Sundown.
  platforms:
EOF

for platform in $PLATFORMS; do
  os=${platform%/*} arch=${platform#*/}
  name=sundown-$VERSION-$os-$arch
  cp -R "$stage" "dist/$name"
  # The flags hold quoted words.
  eval "CGO_ENABLED=0 GOOS=$os GOARCH=$arch go build $RELEASE_FLAGS -o dist/$name/ ./cmd/..."
  # Not a link, since krew refuses an archive that has one.
  printf '#!/bin/sh\nexec kubectl sundown __complete "$@"\n' >"dist/$name/kubectl_complete-sundown"
  chmod +x "dist/$name/kubectl_complete-sundown"
  tar -C dist -czf "dist/$name.tar.gz" "$name"
  [ "$os" != linux ] || mv "dist/$name/sundown" "dist/image/sundown-$arch"
  rm -r "dist/$name"
  cat >>dist/krew.yaml <<EOF
    - selector: {matchLabels: {os: $os, arch: $arch}}
      uri: $DOWNLOAD_URL/$name.tar.gz
      sha256: "$(sha256 "dist/$name.tar.gz" | cut -d ' ' -f 1)"
      files: [{from: $name/kubectl-sundown, to: .}]
      bin: kubectl-sundown
EOF
done

rm -r "$stage"
cd dist
sha256 ./*.tar.gz ./*.tgz ./*.yaml | sed 's| \./| |' >SHA256SUMS
ls
