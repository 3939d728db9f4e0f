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
# The same for the nodes in Sundown's SealList. It is evaluated once, where the one above is once for each node.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: sundown-seal-list
spec:
  failurePolicy: Ignore
  paramKind: {apiVersion: sundown.dev/v1alpha1, kind: SealList}
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [CREATE]
        resources: [pods, pods/binding, bindings]
      # For Sundown's dry run, which tells it that this policy is in force.
      - apiGroups: [sundown.dev]
        apiVersions: [v1alpha1]
        operations: [UPDATE]
        resources: [seallists]
  validations:
    - expression: >-
        request.kind.kind == 'SealList' ? !(request.dryRun && 'sundown.dev/trial' in object.metadata.?annotations.orValue({})) :
        !has(params.nodes) || (request.kind.kind == 'Binding'
        ? !(object.target.name in params.nodes)
        : !has(object.spec.nodeName) || !(object.spec.nodeName in params.nodes) ||
        (has(object.metadata.annotations) && 'kubernetes.io/config.mirror' in object.metadata.annotations))
      messageExpression: >-
        request.kind.kind == 'SealList' ? 'the seal list is enforced' :
        'node ' + (request.kind.kind == 'Binding' ? object.target.name : object.spec.nodeName) +
        ' is sealed: Sundown is removing it, and it takes no new pods'
      reason: Forbidden
---
# This comes before the next, so that an upgrade leaves no moment without a seal.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: sundown-label-seal
spec:
  policyName: sundown-seal
  validationActions: [Deny]
  paramRef:
    selector:
      matchExpressions:
        - {key: sundown.dev/sealed, operator: Exists}
        - {key: sundown.dev/seal-listed, operator: DoesNotExist}
    parameterNotFoundAction: Allow
---
# The first release has a binding of this name, which seals every labelled node. So a rollback goes from the list
# to the labels in one write, and leaves no list in force that nobody keeps up to date.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: sundown-seal
spec:
  policyName: sundown-seal-list
  validationActions: [Deny]
  paramRef:
    name: sundown
    parameterNotFoundAction: Allow
