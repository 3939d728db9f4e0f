# For a management cluster that is another. Apply it there, in the namespace of the Cluster object.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: sundown-cluster-api
---
apiVersion: v1
kind: Secret
type: kubernetes.io/service-account-token
metadata:
  name: sundown-cluster-api
  annotations:
    kubernetes.io/service-account.name: sundown-cluster-api
---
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
    name: sundown-cluster-api
