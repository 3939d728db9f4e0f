apiVersion: v1
kind: ServiceAccount
metadata:
  name: sundown
  namespace: sundown-system
