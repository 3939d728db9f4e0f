# Manages every node but those of the control plane.
apiVersion: sundown.dev/v1alpha1
kind: TerminationPolicy
metadata:
  name: default
spec: {}
