# Sundown writes to its own webhook configuration, which RBAC cannot narrow and which would let a stolen token read
# or refuse any request to the API server. This narrows it to the path and the CA.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: sundown-webhook-limits
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [admissionregistration.k8s.io]
        apiVersions: [v1]
        operations: [UPDATE]
        resources: [validatingwebhookconfigurations]
  matchConditions:
    - name: from-sundown
      expression: request.userInfo.username == 'system:serviceaccount:sundown-system:sundown'
  variables:
    - name: before
      expression: oldObject.?webhooks.orValue([])
    - name: after
      expression: object.?webhooks.orValue([])
  validations:
    - expression: >-
        object.metadata.?labels == oldObject.metadata.?labels &&
        object.metadata.?annotations == oldObject.metadata.?annotations &&
        object.metadata.?ownerReferences == oldObject.metadata.?ownerReferences &&
        object.metadata.?finalizers == oldObject.metadata.?finalizers &&
        variables.after.map(w, w.name) == variables.before.map(w, w.name) &&
        variables.after.all(w, variables.before.exists(old, old.name == w.name &&
        w.?rules == old.?rules && w.?matchPolicy == old.?matchPolicy && w.?matchConditions == old.?matchConditions &&
        w.?namespaceSelector == old.?namespaceSelector && w.?objectSelector == old.?objectSelector &&
        w.?failurePolicy == old.?failurePolicy && w.?sideEffects == old.?sideEffects &&
        w.?timeoutSeconds == old.?timeoutSeconds && w.?admissionReviewVersions == old.?admissionReviewVersions &&
        w.clientConfig.?service.?namespace == old.clientConfig.?service.?namespace &&
        w.clientConfig.?service.?name == old.clientConfig.?service.?name &&
        w.clientConfig.?service.?port == old.clientConfig.?service.?port &&
        w.clientConfig.?url.orValue('').find('^https://[^/]*') == old.clientConfig.?url.orValue('').find('^https://[^/]*')))
      message: Sundown may change nothing of its webhook configuration but the path and the caBundle
      reason: Forbidden
    - expression: >-
        variables.after.all(w, variables.before.exists(old, old.name == w.name &&
        w.clientConfig.?url == old.clientConfig.?url && w.clientConfig.?service.?path == old.clientConfig.?service.?path) ||
        w.clientConfig.?service.?path.orValue(w.clientConfig.?url.orValue('')).matches('^(https://[^/]+)?/validate-node-delete(/[a-z0-9-]+)?$'))
      message: Sundown may set its webhook's path only to /validate-node-delete, or to one just below it
      reason: Forbidden
    # Only config/selfsigned grants update.
    - expression: >-
        variables.after.map(w, w.clientConfig.?caBundle) == variables.before.map(w, w.clientConfig.?caBundle) ||
        authorizer.group('admissionregistration.k8s.io').resource('validatingwebhookconfigurations').name(object.metadata.name).check('update').allowed()
      message: Sundown may change its webhook's caBundle only where it issues its own certificate
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: sundown-webhook-limits
spec:
  policyName: sundown-webhook-limits
  validationActions: [Deny]
