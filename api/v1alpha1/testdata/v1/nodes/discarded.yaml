apiVersion: v1
kind: Node
metadata:
  name: worker
  uid: worker-uid
  labels:
    sundown.dev/policy: default
    sundown.dev/blocked-by: State
  annotations:
    sundown.dev/state: '{"version":1,"nodeUID":"worker-uid","discarded":true}'
