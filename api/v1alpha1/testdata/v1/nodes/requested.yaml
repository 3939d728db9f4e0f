apiVersion: v1
kind: Node
metadata:
  name: worker
  labels:
    sundown.dev/policy: default
    sundown.dev/phase: terminable
  annotations:
    sundown.dev/state: '{"version":1,"request":{"by":"admin","at":"2030-01-02T03:01:00.5Z"}}'
spec:
  providerID: aws:///eu-west-1a/i-0123456789abcdef0
