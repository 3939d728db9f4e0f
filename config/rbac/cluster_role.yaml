# The controller checks each of these at start-up, and a test keeps the two lists the same.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: sundown
rules:
  - apiGroups: [sundown.dev]
    resources: [terminationpolicies]
    verbs: [list, watch]
  - apiGroups: [sundown.dev]
    resources: [terminationpolicies/status]
    verbs: [patch]
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get, list, watch, patch, delete]
  - apiGroups: [""]
    resources: [pods]
    # Pods are deleted only when a deadline says so.
    verbs: [list, watch, delete]
  - apiGroups: [""]
    resources: [pods/eviction]
    verbs: [create]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [persistentvolumeclaims, persistentvolumes]
    verbs: [list, watch]
  - apiGroups: [storage.k8s.io]
    resources: [volumeattachments]
    verbs: [list, watch]
  - apiGroups: [apps]
    resources: [replicasets]
    verbs: [list, watch]
  - apiGroups: [apps]
    resources: [deployments]
    # For surge. config/guard/surge.yaml limits the patch to one annotation.
    verbs: [list, watch, patch]
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: sundown
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: sundown
subjects:
  - kind: ServiceAccount
    name: sundown
    namespace: sundown-system
---
# Optional. With it, a node stays in the load balancers while it has a Ready endpoint of a Service whose
# externalTrafficPolicy is Local.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: sundown-services
rules:
  - apiGroups: [""]
    resources: [services]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: sundown-services
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: sundown-services
subjects:
  - kind: ServiceAccount
    name: sundown
    namespace: sundown-system
---
# Optional. Without it, scale-down keeps every node that runs a Job, knows no attach limits, and cannot tell
# when a StatefulSet wants fewer pods.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: sundown-scale-down
rules:
  - apiGroups: [apps]
    resources: [statefulsets]
    verbs: [list, watch]
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [list, watch]
  - apiGroups: [storage.k8s.io]
    resources: [csinodes]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: sundown-scale-down
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: sundown-scale-down
subjects:
  - kind: ServiceAccount
    name: sundown
    namespace: sundown-system
---
# Optional. Without it, nodes are sealed by their labels, and each sealed node slows the creation of every pod.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: sundown-seal-list
rules:
  - apiGroups: [sundown.dev]
    resources: [seallists]
    verbs: [list, watch, create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: sundown-seal-list
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: sundown-seal-list
subjects:
  - kind: ServiceAccount
    name: sundown
    namespace: sundown-system
