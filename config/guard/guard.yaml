# The guard. A label now terminates a machine, so `patch nodes` must not become `delete nodes`.
# It is a policy and not a webhook so that it holds, and lets cancels through, while Sundown is down.
# `make generate` writes its lists of keys, from api/v1alpha1/nodekeys.go.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: sundown-guard
spec:
  # So every expression has to be null-safe: an error here would stop nodes from joining.
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [CREATE, UPDATE]
        # Labels and annotations can be written through the status too.
        resources: [nodes, nodes/status]
  matchConditions:
    - name: not-sundown
      expression: request.userInfo.username != 'system:serviceaccount:sundown-system:sundown'
    # An ordinary write ends here. A kubelet may register with the label unmanaged, but not change it.
    # An owner counts because the garbage collector deletes a Node whose owner is gone, which under
    # onDelete Hold is a request. It counts on every node, since one can be taken out of its policy and put back.
    - name: changes-a-guarded-key
      expression: >-
        ['sundown.dev/policy', 'sundown.dev/phase', 'sundown.dev/reason', 'sundown.dev/blocked-by',
        'sundown.dev/sealed', 'sundown.dev/seal-listed', 'sundown.dev/machine'].exists(k,
        object.metadata.?labels[?k] != (oldObject == null ? optional.none() : oldObject.metadata.?labels[?k])) ||
        ['sundown.dev/detail', 'sundown.dev/state', 'sundown.dev/commit', 'sundown.dev/unmanaged',
        'sundown.dev/deadline', 'sundown.dev/urgent', 'sundown.dev/wait-for-replacement', 'sundown.dev/discard-local-data'].exists(k,
        object.metadata.?annotations[?k] != (oldObject == null ? optional.none() : oldObject.metadata.?annotations[?k])) ||
        ('sundown.dev/termination' in object.metadata.?finalizers.orValue([])) !=
        (oldObject != null && 'sundown.dev/termination' in oldObject.metadata.?finalizers.orValue([])) ||
        (oldObject != null &&
        object.metadata.?labels[?'sundown.dev/unmanaged'] != oldObject.metadata.?labels[?'sundown.dev/unmanaged']) ||
        object.metadata.?ownerReferences.orValue([]).exists(o,
        oldObject == null || !oldObject.metadata.?ownerReferences.orValue([]).exists(old, old == o))
  variables:
    - name: labels
      expression: object.metadata.?labels.orValue({})
    - name: oldLabels
      expression: "oldObject == null ? {} : oldObject.metadata.?labels.orValue({})"
    - name: annotations
      expression: object.metadata.?annotations.orValue({})
    - name: oldAnnotations
      expression: "oldObject == null ? {} : oldObject.metadata.?annotations.orValue({})"
    - name: held
      expression: "'sundown.dev/termination' in object.metadata.?finalizers.orValue([])"
    - name: wasHeld
      expression: oldObject != null && 'sundown.dev/termination' in oldObject.metadata.?finalizers.orValue([])
    - name: oldPhase
      expression: variables.oldLabels[?'sundown.dev/phase'].orValue('')
    - name: phaseSet
      expression: >-
        'sundown.dev/phase' in variables.labels &&
        variables.labels[?'sundown.dev/phase'] != variables.oldLabels[?'sundown.dev/phase']
    - name: phaseRemoved
      expression: "'sundown.dev/phase' in variables.oldLabels && !('sundown.dev/phase' in variables.labels)"
  validations:
    - expression: authorizer.group('').resource('nodes').name(object.metadata.name).check('delete').allowed()
      message: >-
        Sundown's labels, annotations and finalizer, and a node's owners, decide whether it is removed, so
        changing them needs permission to delete that node; holds and sundown.dev/do-not-disrupt need none
      reason: Forbidden
    - expression: >-
        !variables.phaseSet ||
        (variables.labels['sundown.dev/phase'] == 'terminable' && variables.oldPhase in ['', 'underutilized'])
      message: >-
        sundown.dev/phase may only be set to terminable, on a node that is in service or underutilized, to
        request its removal; or be removed, to cancel
      reason: Forbidden
    - expression: "!variables.phaseRemoved || !('sundown.dev/commit' in variables.annotations)"
      message: >-
        too late to cancel: the removal is committed, and the machine may be terminating already; to abandon
        the node all the same, remove sundown.dev/commit in the same write
      reason: Forbidden
    - expression: "!variables.phaseRemoved || !has(object.metadata.deletionTimestamp) || !variables.held"
      message: >-
        this removal cannot be cancelled: the node was deleted under onDelete Hold, and Kubernetes cannot take
        a deletionTimestamp back; it can only be finished
      reason: Forbidden
    - expression: >-
        ['sundown.dev/policy', 'sundown.dev/reason', 'sundown.dev/blocked-by', 'sundown.dev/sealed',
        'sundown.dev/seal-listed', 'sundown.dev/machine'].all(k,
        !(k in variables.labels) || variables.labels[?k] == variables.oldLabels[?k]) &&
        ['sundown.dev/detail', 'sundown.dev/state', 'sundown.dev/commit'].all(k,
        !(k in variables.annotations) || variables.annotations[?k] == variables.oldAnnotations[?k]) &&
        (!variables.held || variables.wasHeld)
      message: >-
        only Sundown sets sundown.dev/policy, reason, blocked-by, sealed, seal-listed, machine, detail, state, commit and the finalizer
        sundown.dev/termination; they may only be removed
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: sundown-guard
spec:
  policyName: sundown-guard
  validationActions: [Deny]
