apiVersion: v1
kind: Namespace
metadata:
  name: sundown-system
  labels:
    pod-security.kubernetes.io/enforce: restricted
