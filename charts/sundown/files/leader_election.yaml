apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: sundown-leader-election
  namespace: sundown-system
rules:
  # A create cannot be limited by name.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [sundown]
    verbs: [get, update]
  - apiGroups: [""]
    resources: [events]
    verbs: [create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: sundown-leader-election
  namespace: sundown-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: sundown-leader-election
subjects:
  - kind: ServiceAccount
    name: sundown
    namespace: sundown-system
