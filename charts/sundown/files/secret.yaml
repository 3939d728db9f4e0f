# Empty, for Sundown to fill: so it needs no permission to create Secrets, and applying this again loses nothing.
apiVersion: v1
kind: Secret
metadata:
  name: sundown-webhook-tls
  namespace: sundown-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: sundown-selfsigned
  namespace: sundown-system
rules:
  - apiGroups: [""]
    resources: [secrets]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [sundown-webhook-tls]
    verbs: [update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: sundown-selfsigned
  namespace: sundown-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: sundown-selfsigned
subjects:
  - kind: ServiceAccount
    name: sundown
    namespace: sundown-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: sundown-selfsigned
rules:
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingwebhookconfigurations]
    verbs: [list, watch]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingwebhookconfigurations]
    resourceNames: [sundown]
    verbs: [update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: sundown-selfsigned
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: sundown-selfsigned
subjects:
  - kind: ServiceAccount
    name: sundown
    namespace: sundown-system
