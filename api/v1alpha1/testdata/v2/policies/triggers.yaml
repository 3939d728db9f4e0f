apiVersion: sundown.dev/v1alpha1
kind: TerminationPolicy
metadata:
  name: workers
spec:
  provider: HTTP
  maxUnhealthy: 3
  triggers:
    - name: kernel
      olderThan: 1d12h
      condition: {type: KernelDeadlock, status: "True"}
      taint: example.com/broken
      selector: {matchLabels: {image: v1}}
      for: 5m
      action: Drain
      deadline: 30m
      urgent: true
      giveUpAfter: 2d
      windows: [{days: [Sat]}]
