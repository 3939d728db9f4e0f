# Manages every node but those of the control plane.
apiVersion: sundown.dev/v1alpha1
kind: TerminationPolicy
metadata:
  name: default
spec:
  # A deleted node keeps its slot until a new one is Ready. If deletes are meant to shrink the pool, say afterDelete: Shrink instead.
  waitForReplacement: true
