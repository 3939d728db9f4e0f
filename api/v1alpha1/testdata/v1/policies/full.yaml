apiVersion: sundown.dev/v1alpha1
kind: TerminationPolicy
metadata: {name: full}
spec:
  nodeSelector:
    matchLabels: {pool: batch}
    matchExpressions: [{key: zone, operator: In, values: [a, b]}]
  priority: 10
  onDelete: Hold
  provider: AWS
  afterDelete: Shrink
  maxConcurrent: 25%
  waitForRoom: true
  drain: {deadline: 1h, stuckAfter: 2m, volumeTimeout: 3m, loadBalancerDelay: 20s, barePods: Block, surge: true}
  underutilized:
    belowPercent: 30
    countFinishedPods: true
    terminateAfter: 10m
    terminateEmptyAfter: 1m
    minNodeAge: 6m
    minNodes: 2
    giveUpAfter: 20m
    windows: [{days: [Sat, Sun], start: "22:00", end: "06:00", timeZone: Europe/Berlin}]
status: {observedGeneration: 7, nodes: 20, underutilized: 5, terminable: 4, draining: 3, drained: 2, terminated: 1, blocked: 6}
