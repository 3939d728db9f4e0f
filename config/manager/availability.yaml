# The webhook fails closed, so Sundown should be the last to lack room. This is the highest priority
# that needs no quota for system classes.
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: sundown
value: 1000000000
description: Sundown, without which managed nodes cannot be deleted.
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: sundown
  namespace: sundown-system
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: sundown
