# Surge needs `patch` on Deployments, which RBAC cannot narrow and which would let a stolen token run
# anything anywhere. This narrows it to the one annotation.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: sundown-surge
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [apps]
        apiVersions: [v1]
        operations: [UPDATE]
        resources: [deployments]
  matchConditions:
    - name: from-sundown
      expression: request.userInfo.username == 'system:serviceaccount:sundown-system:sundown'
  variables:
    - name: before
      expression: oldObject.spec.template.metadata.?annotations.orValue({})
    - name: after
      expression: object.spec.template.metadata.?annotations.orValue({})
  validations:
    # The Deployment's own metadata holds the record of a surge, and mutating webhooks may stamp it. It runs
    # nothing, but for the annotation that makes Kubernetes roll back to an earlier template.
    - expression: >-
        object.spec.template.spec == oldObject.spec.template.spec &&
        object.spec.template.metadata.?labels == oldObject.spec.template.metadata.?labels &&
        object.spec.?replicas == oldObject.spec.?replicas &&
        object.spec.?strategy == oldObject.spec.?strategy &&
        object.spec.?paused == oldObject.spec.?paused &&
        variables.after.all(k, k == 'sundown.dev/surge' || variables.before[?k] == variables.after[?k]) &&
        variables.before.all(k, k == 'sundown.dev/surge' || k in variables.after) &&
        object.metadata.?annotations[?'deprecated.deployment.rollback.to'] ==
        oldObject.metadata.?annotations[?'deprecated.deployment.rollback.to']
      message: Sundown may change nothing of a Deployment's pods but the annotation sundown.dev/surge
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: sundown-surge
spec:
  policyName: sundown-surge
  validationActions: [Deny]
