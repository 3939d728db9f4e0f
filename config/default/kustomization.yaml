apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../crd
  - ../manager
  - ../rbac
  - ../guard
  - ../webhook
  - ../certmanager
patches:
  - patch: |
      apiVersion: admissionregistration.k8s.io/v1
      kind: ValidatingWebhookConfiguration
      metadata:
        name: sundown
        annotations:
          cert-manager.io/inject-ca-from: sundown-system/sundown-webhook
