apiVersion: sundown.dev/v1alpha1
kind: TerminationPolicy
metadata: {name: minimal}
spec:
  nodeSelector: {}
  drain: {}
