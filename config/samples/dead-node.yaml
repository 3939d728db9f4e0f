# Replaces a node that has stopped reporting, or has been NotReady, for 15 minutes.
apiVersion: sundown.dev/v1alpha1
kind: TerminationPolicy
metadata:
  name: default
spec:
  provider: AWS # or any other that terminates machines
  maxUnhealthy: 20%
  triggers:
    # Without a deadline, the PodDisruptionBudget of a pod that is down already could keep the node.
    - {name: unreachable, condition: {type: Ready, status: Unknown}, for: 15m, deadline: 10m}
    - {name: not-ready, condition: {type: Ready, status: "False"}, for: 15m, deadline: 10m}
