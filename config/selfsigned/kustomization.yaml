# Like config/default, but needs no cert-manager: Sundown issues and renews its own certificate.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../crd
  - ../manager
  - ../rbac
  - ../guard
  - ../webhook
  - secret.yaml
patches:
  - target: {kind: Deployment, name: sundown}
    patch: |
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: --webhook-self-signed}
