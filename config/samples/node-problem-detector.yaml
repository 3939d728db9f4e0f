# Replaces nodes that node-problem-detector reports as broken. For its conditions, True is bad.
apiVersion: sundown.dev/v1alpha1
kind: TerminationPolicy
metadata:
  name: default
spec:
  provider: AWS # or any other that terminates machines
  maxUnhealthy: 20%
  triggers:
    - {name: kernel-deadlock, condition: {type: KernelDeadlock, status: "True"}, for: 5m, deadline: 30m}
    - {name: readonly-filesystem, condition: {type: ReadonlyFilesystem, status: "True"}, for: 5m, deadline: 30m}
    # It restarts these two itself, so they get longer.
    - {name: kubelet, condition: {type: KubeletUnhealthy, status: "True"}, for: 15m, deadline: 30m}
    - {name: container-runtime, condition: {type: ContainerRuntimeUnhealthy, status: "True"}, for: 15m, deadline: 30m}
