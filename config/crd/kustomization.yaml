apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - sundown.dev_terminationpolicies.yaml
  - sundown.dev_seallists.yaml
