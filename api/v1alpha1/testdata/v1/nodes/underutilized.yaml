apiVersion: v1
kind: Node
metadata:
  name: worker
  labels:
    sundown.dev/policy: default
    sundown.dev/phase: underutilized
  annotations:
    sundown.dev/state: '{"version":1,"phase":"underutilized","since":"2030-01-02T03:06:00.5Z","emptySince":"2030-01-02T03:07:00.5Z"}'
spec:
  providerID: aws:///eu-west-1a/i-0123456789abcdef0
