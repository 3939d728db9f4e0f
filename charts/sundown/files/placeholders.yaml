# What drain.reserveRoom needs, and nothing else does: a priority, the permission to create pods, and
# the policy that narrows that to placeholders.
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: sundown-placeholder
# Below every workload, and high enough for cluster-autoscaler to add a node.
value: -1
preemptionPolicy: Never
description: Keeps room for a pod that Sundown is about to evict.
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: sundown-placeholders
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [CREATE]
        resources: [pods]
  matchConditions:
    - name: from-sundown
      expression: request.userInfo.username == 'system:serviceaccount:sundown-system:sundown'
  variables:
    # The same as --placeholder-image.
    - name: image
      expression: "'registry.k8s.io/pause:3.10'"
  validations:
    - expression: >-
        request.namespace == 'sundown-system' && object.metadata.name.startsWith('placeholder-') &&
        'sundown.dev/placeholder' in object.metadata.?labels.orValue({}) &&
        !('app.kubernetes.io/name' in object.metadata.labels) &&
        object.spec.?priorityClassName.orValue('') == 'sundown-placeholder' &&
        object.spec.?serviceAccountName.orValue('default') == 'default' &&
        !object.spec.?automountServiceAccountToken.orValue(true) &&
        !has(object.spec.volumes) && !has(object.spec.initContainers) && !has(object.spec.nodeName) &&
        !has(object.spec.resourceClaims) && !object.spec.?hostNetwork.orValue(false) &&
        !object.spec.?hostPID.orValue(false) && !object.spec.?hostIPC.orValue(false) &&
        object.spec.?securityContext.?runAsNonRoot.orValue(false) &&
        size(object.spec.containers) == 1 && object.spec.containers.all(c,
        !has(c.command) && !has(c.args) && !has(c.ports) && !has(c.lifecycle) &&
        !has(c.livenessProbe) && !has(c.readinessProbe) && !has(c.startupProbe) &&
        !c.?securityContext.?allowPrivilegeEscalation.orValue(true) && !c.?securityContext.?capabilities.?add.hasValue())
      message: Sundown may create no pod but a placeholder, which has one container and no command, volume or token
      reason: Forbidden
    - expression: object.spec.containers.all(c, c.image == variables.image)
      messageExpression: "'a placeholder may run only ' + variables.image + '; set another image here and in --placeholder-image'"
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: sundown-placeholders
spec:
  policyName: sundown-placeholders
  validationActions: [Deny]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: sundown-placeholders
  namespace: sundown-system
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: sundown-placeholders
  namespace: sundown-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: sundown-placeholders
subjects:
  - kind: ServiceAccount
    name: sundown
    namespace: sundown-system
