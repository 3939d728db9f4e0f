apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: sundown
  labels:
    sundown.dev/managed-path: "true"
webhooks:
  - name: delete.sundown.dev
    admissionReviewVersions: [v1]
    clientConfig:
      service:
        name: sundown-webhook
        namespace: sundown-system
        # No path: Sundown sets a secret one, and applying this again leaves it in place.
    rules:
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [DELETE]
        resources: [nodes]
        scope: Cluster
    # While Sundown is down, a managed node cannot be deleted by accident, and no other node is affected.
    failurePolicy: Fail
    objectSelector:
      matchExpressions:
        - {key: sundown.dev/policy, operator: Exists}
    sideEffects: NoneOnDryRun
    timeoutSeconds: 10
    # These callers never reach the webhook, so they work in an outage too.
    matchConditions:
      - name: not-sundown
        expression: request.userInfo.username != 'system:serviceaccount:sundown-system:sundown'
      # They delete Nodes whose machines are gone already. To add your platform's, append a condition.
      - name: not-system-clean-up
        expression: >-
          !(request.userInfo.username in [
          'system:serviceaccount:kube-system:node-controller',
          'system:serviceaccount:kube-system:cloud-controller-manager',
          'system:serviceaccount:kube-system:generic-garbage-collector',
          'system:serviceaccount:kube-system:hcloud-cloud-controller-manager',
          'system:serviceaccount:openshift-machine-api:machine-api-controllers'
          ])
