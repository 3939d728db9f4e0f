apiVersion: v1
kind: Node
metadata:
  name: worker
  uid: worker-uid
  labels:
    sundown.dev/policy: default
    sundown.dev/phase: terminable
    sundown.dev/blocked-by: State
  annotations:
    sundown.dev/state: '{"version":1,"nodeUID":"worker-uid","phase":"terminable","since":"2030-01-02T03:06:00.5Z","removal":{"by":"admin","at":"2030-01-02T03:01:00.5Z","machine":{"systemUUID":"first-uuid","machineID":"first-id"},"localVolumes":"data-1,data-2","takenOverBy":{"systemUUID":"second-uuid"}}}'
