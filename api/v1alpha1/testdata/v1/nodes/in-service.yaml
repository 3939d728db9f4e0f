apiVersion: v1
kind: Node
metadata:
  name: worker
  finalizers: [sundown.dev/termination]
  labels:
    sundown.dev/policy: default
  annotations:
    sundown.dev/state: '{"version":1,"restUntil":"2030-01-02T03:09:00.5Z","settings":{"provider":"AWS","afterDelete":"Shrink","maxConcurrent":"25%","waitForRoom":true,"drain":{"deadline":"1h","stuckAfter":"2m","volumeTimeout":"3m","loadBalancerDelay":"20s","barePods":"Block","surge":true}}}'
spec:
  providerID: aws:///eu-west-1a/i-0123456789abcdef0
