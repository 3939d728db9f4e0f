apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - seal.yaml
  - surge.yaml
  - guard.yaml
  - webhook_limits.yaml
  - placeholders.yaml
