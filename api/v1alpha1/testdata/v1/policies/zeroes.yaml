# Each of these zeroes means something other than the field's default.
apiVersion: sundown.dev/v1alpha1
kind: TerminationPolicy
metadata: {name: zeroes}
spec:
  nodeSelector: {}
  onDelete: Convert
  provider: HTTP
  afterDelete: Replace
  maxConcurrent: 0
  drain: {deadline: 0s, barePods: Evict}
  underutilized: {belowPercent: 0, minNodes: 0, minNodeAge: 0s, terminateAfter: 0s}
