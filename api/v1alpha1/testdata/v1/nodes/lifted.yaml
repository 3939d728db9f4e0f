apiVersion: v1
kind: Node
metadata:
  name: worker
  labels:
    sundown.dev/policy: default
    sundown.dev/phase: drained
    sundown.dev/blocked-by: Provider
    node.kubernetes.io/exclude-from-external-load-balancers: "true"
  annotations:
    sundown.dev/state: '{"version":1,"phase":"drained","since":"2030-01-02T03:06:00.5Z","removal":{"by":"admin","at":"2030-01-02T03:01:00.5Z","drainStarted":"2030-01-02T03:02:00.5Z","leftLoadBalancers":"2030-01-02T03:03:00.5Z","volumesSince":"2030-01-02T03:04:00.5Z","deadline":{"value":"30m","seen":"2030-01-02T03:05:00.5Z"},"machineSeen":"AWS aws:///eu-west-1a/i-0123456789abcdef0","changed":{"cordon":true,"loadBalancers":{},"scaleDown":{"value":"false"}},"refused":{"message":"the instance is protected","retryAt":"2030-01-02T03:08:00.5Z"},"refusals":2},"settings":{"provider":"AWS","afterDelete":"Shrink","maxConcurrent":"25%","waitForRoom":true,"drain":{"deadline":"1h","stuckAfter":"2m","volumeTimeout":"3m","loadBalancerDelay":"20s","barePods":"Block","surge":true}}}'
    sundown.dev/detail: "provider AWS refused: the instance is protected"
    cluster-autoscaler.kubernetes.io/scale-down-disabled: "true"
spec:
  providerID: aws:///eu-west-1a/i-0123456789abcdef0
  unschedulable: true
