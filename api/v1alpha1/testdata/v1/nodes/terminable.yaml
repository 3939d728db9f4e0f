apiVersion: v1
kind: Node
metadata:
  name: worker
  labels:
    sundown.dev/policy: default
    sundown.dev/phase: terminable
    sundown.dev/blocked-by: Hold
  annotations:
    sundown.dev/state: '{"version":1,"phase":"terminable","since":"2030-01-02T03:06:00.5Z","removal":{"at":"2030-01-02T03:01:00.5Z","automatic":true,"blockedSince":"2030-01-02T03:02:00.5Z"},"settings":{"provider":"AWS","afterDelete":"Shrink","maxConcurrent":"25%","waitForRoom":true,"drain":{"deadline":"1h","stuckAfter":"2m","volumeTimeout":"3m","loadBalancerDelay":"20s","barePods":"Block","surge":true}}}'
    sundown.dev/detail: "held by pre-drain.sundown.dev/backup"
spec:
  providerID: aws:///eu-west-1a/i-0123456789abcdef0
  taints: [{key: sundown.dev/terminable, effect: PreferNoSchedule}]
