apiVersion: v1
kind: Node
metadata:
  name: worker
  uid: worker-uid
  labels:
    sundown.dev/policy: workers
    sundown.dev/phase: draining
    sundown.dev/reason: kernel
  annotations:
    sundown.dev/state: |
      {"version": 2, "nodeUID": "worker-uid", "phase": "draining", "since": "2030-01-02T03:06:00.5Z", "matched": "kernel/0a1b2c3d=2030-01-02T03:00:00.5Z",
       "removal": {"at": "2030-01-02T03:01:00.5Z", "automatic": true, "reason": "kernel", "shrinks": true, "unchecked": true}}
