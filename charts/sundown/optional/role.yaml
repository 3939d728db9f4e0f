# All that provider ClusterAPI needs, in the namespace of the Cluster object.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: sundown-cluster-api
rules:
  - apiGroups: [cluster.x-k8s.io]
    resources: [clusters]
    verbs: [get]
  - apiGroups: [cluster.x-k8s.io]
    resources: [machines]
    verbs: [get, list, watch, patch, delete]
  # list and patch are only for shrinking.
  - apiGroups: [cluster.x-k8s.io]
    resources: [machinesets]
    verbs: [get, list, patch]
  - apiGroups: [cluster.x-k8s.io]
    resources: [machinedeployments]
    verbs: [get, patch]
