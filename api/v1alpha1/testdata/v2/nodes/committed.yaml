apiVersion: v1
kind: Node
metadata:
  name: worker
  uid: worker-uid
  labels:
    sundown.dev/policy: workers
    sundown.dev/phase: drained
    sundown.dev/reason: kernel
  annotations:
    sundown.dev/commit: |
      {"version": 1, "nodeUID": "worker-uid", "at": "2030-01-02T03:07:00.5Z", "provider": "HTTP", "replace": true}
    sundown.dev/state: |
      {"version": 1, "nodeUID": "worker-uid", "phase": "drained", "since": "2030-01-02T03:06:00.5Z",
       "removal": {"at": "2030-01-02T03:01:00.5Z", "automatic": true, "reason": "kernel"}}
