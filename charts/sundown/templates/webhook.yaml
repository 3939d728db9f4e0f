apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: sundown
  {{- if .Values.certManager.enabled }}
  annotations:
    cert-manager.io/inject-ca-from: {{ .Release.Namespace }}/sundown-webhook
  {{- end }}
webhooks:
  - name: delete.sundown.dev
    admissionReviewVersions: [v1]
    clientConfig:
      service:
        name: sundown-webhook
        namespace: {{ .Release.Namespace }}
        path: /validate-node-delete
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
        expression: request.userInfo.username != 'system:serviceaccount:{{ .Release.Namespace }}:sundown'
      {{- with .Values.exemptUsers }}
      - name: not-system-clean-up
        expression: {{ printf "!(request.userInfo.username in %s)" (toJson .) | quote }}
      {{- end }}
