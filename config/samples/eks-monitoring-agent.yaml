# Replaces nodes that the EKS node monitoring agent reports as broken. For its conditions, False is bad.
apiVersion: sundown.dev/v1alpha1
kind: TerminationPolicy
metadata:
  name: default
spec:
  provider: AWS
  maxUnhealthy: 20%
  triggers:
    - {name: accelerator, condition: {type: AcceleratedHardwareReady, status: "False"}, for: 10m, deadline: 30m}
    - {name: kernel, condition: {type: KernelReady, status: "False"}, for: 30m, deadline: 30m}
    - {name: networking, condition: {type: NetworkingReady, status: "False"}, for: 30m, deadline: 30m}
    - {name: storage, condition: {type: StorageReady, status: "False"}, for: 30m, deadline: 30m}
    - {name: container-runtime, condition: {type: ContainerRuntimeReady, status: "False"}, for: 30m, deadline: 30m}
