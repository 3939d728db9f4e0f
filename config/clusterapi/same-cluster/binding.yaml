# For a cluster that manages itself. Apply it in the namespace of the Cluster object.
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: sundown-cluster-api
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: sundown-cluster-api
subjects:
  - kind: ServiceAccount
    name: sundown
    namespace: sundown-system
