apiVersion: v1
kind: Node
metadata:
  name: worker
  uid: worker-uid
  labels:
    sundown.dev/policy: workers
  annotations:
    sundown.dev/state: |
      {"version": 1, "nodeUID": "worker-uid", "joining": true, "cooldown": {"trigger": "kernel", "since": "2030-01-02T03:06:00.5Z"}}
