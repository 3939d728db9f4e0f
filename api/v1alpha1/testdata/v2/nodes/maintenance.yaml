apiVersion: v1
kind: Node
metadata:
  name: worker
  uid: worker-uid
  labels:
    sundown.dev/policy: workers
    sundown.dev/phase: drained
    sundown.dev/reason: Maintenance
  annotations:
    sundown.dev/maintenance: kernel update
    sundown.dev/state: |
      {"version": 2, "nodeUID": "worker-uid", "phase": "drained", "since": "2030-01-02T03:06:00.5Z",
       "removal": {"at": "2030-01-02T03:01:00.5Z", "reason": "Maintenance", "drainOnly": true, "bootID": "first-boot", "drainStarted": "2030-01-02T03:02:00.5Z", "changed": {"cordon": true}}}
spec:
  unschedulable: true
