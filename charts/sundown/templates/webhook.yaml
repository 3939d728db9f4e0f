apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: sundown
  labels:
    sundown.dev/managed-path: "true"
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
        # No path: Sundown sets a secret one, and applying this again leaves it in place.
        {{- /* But replicas of an earlier release serve only the fixed path, so an upgrade leaves that to Sundown to replace. */}}
        {{- range (lookup "admissionregistration.k8s.io/v1" "ValidatingWebhookConfiguration" "" "sundown").webhooks }}
        {{- if and (eq .name "delete.sundown.dev") (eq (dig "service" "path" "" .clientConfig) "/validate-node-delete") }}
        path: /validate-node-delete
        {{- end }}
        {{- end }}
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
      {{- $exempt := list }}
      {{- range .Values.exemptUsers }}
      {{- $exempt = append $exempt (trim .) }}
      {{- end }}
      {{- range .Values.extraExemptUsers }}
      {{- $user := trim . }}
      {{- if regexMatch "^[a-z0-9-]+/[a-z0-9.-]+$" $user }}
      {{- fail (printf "extraExemptUsers takes user names: for the service account %s, write system:serviceaccount:%s" $user (replace "/" ":" $user)) }}
      {{- end }}
      {{- if and (hasPrefix "system:serviceaccount" $user) (not (regexMatch "^system:serviceaccount:[a-z0-9-]+:[a-z0-9.-]+$" $user)) }}
      {{- fail (printf "extraExemptUsers has %q, which no caller is named; a service account is system:serviceaccount:NAMESPACE:NAME, and groups and wildcards do not match" $user) }}
      {{- end }}
      {{- $exempt = append $exempt $user }}
      {{- end }}
      {{- with $exempt }}
      - name: not-system-clean-up
        expression: {{ printf "!(request.userInfo.username in %s)" (toJson .) | quote }}
      {{- end }}
