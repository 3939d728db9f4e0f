apiVersion: v1
kind: Node
metadata:
  name: worker
  uid: worker-uid
  labels:
    sundown.dev/policy: workers
    sundown.dev/phase: terminable
    sundown.dev/reason: spot
  annotations:
    sundown.dev/state: |
      {"version": 2, "nodeUID": "worker-uid", "phase": "terminable", "since": "2030-01-02T03:06:00.5Z",
       "removal": {"at": "2030-01-02T03:01:00.5Z", "automatic": true, "reason": "spot", "drainOnly": true, "urgent": true}}
