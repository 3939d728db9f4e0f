apiVersion: v1
kind: Node
metadata:
  name: worker
  uid: worker-uid
  labels:
    sundown.dev/policy: default
    sundown.dev/phase: terminated
  annotations:
    sundown.dev/state: '{"version":1,"nodeUID":"worker-uid","phase":"terminated","since":"2030-01-02T03:06:00.5Z","removal":{"by":"admin","at":"2030-01-02T03:01:00.5Z","machine":{},"changed":{"outOfService":true}}}'
    sundown.dev/commit: '{"version":1,"nodeUID":"worker-uid","at":"2030-01-02T03:07:00.5Z","provider":"HTTP","replace":true}'
spec:
  taints: [{key: node.kubernetes.io/out-of-service, value: nodeshutdown, effect: NoExecute}]
