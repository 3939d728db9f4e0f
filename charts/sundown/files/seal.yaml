# The seal. A scheduler that chose a node before its cordon can still bind to it afterwards, and some
# pods ignore cordons. This refuses both, so a sealed node that was read as empty stays empty.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: sundown-seal
spec:
  # A fault in here must never stop a cluster from scheduling.
  failurePolicy: Ignore
  # Keep this kind: with other built-in kinds, deleting the binding can freeze the params until the
  # API server restarts.
  paramKind: {apiVersion: v1, kind: Node}
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [CREATE]
        resources: [pods, pods/binding, bindings]
  validations:
    # A mirror pod only reports a static pod, which runs whatever the API server says.
    - expression: >-
        request.kind.kind == 'Binding'
        ? object.target.name != params.metadata.name
        : !has(object.spec.nodeName) || object.spec.nodeName != params.metadata.name ||
        (has(object.metadata.annotations) && 'kubernetes.io/config.mirror' in object.metadata.annotations)
      messageExpression: >-
        'node ' + params.metadata.name + ' is sealed: Sundown is removing it, and it takes no new pods'
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: sundown-seal
spec:
  policyName: sundown-seal
  validationActions: [Deny]
  paramRef:
    selector:
      matchExpressions:
        - {key: sundown.dev/sealed, operator: Exists}
    parameterNotFoundAction: Allow
