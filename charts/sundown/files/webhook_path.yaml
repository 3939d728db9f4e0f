# For --webhook-authenticate, which is off without it. config/guard/webhook_limits.yaml limits the patch to the path.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: sundown-webhook-path
rules:
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingwebhookconfigurations]
    resourceNames: [sundown]
    verbs: [get, list, watch, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: sundown-webhook-path
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: sundown-webhook-path
subjects:
  - kind: ServiceAccount
    name: sundown
    namespace: sundown-system
