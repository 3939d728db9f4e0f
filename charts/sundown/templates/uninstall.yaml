{{- /* Sundown has to be running to take its marks off the nodes, so this goes before anything is removed. */}}
{{- define "sundown.uninstall.metadata" -}}
name: sundown-uninstall
annotations:
  helm.sh/hook: pre-delete
  helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
{{- end }}
apiVersion: v1
kind: ServiceAccount
metadata:
  namespace: {{ .Release.Namespace }}
  {{- include "sundown.uninstall.metadata" . | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "sundown.uninstall.metadata" . | nindent 2 }}
rules:
  - apiGroups: [sundown.dev]
    resources: [terminationpolicies]
    verbs: [list, delete]
  - apiGroups: [""]
    resources: [nodes]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  {{- include "sundown.uninstall.metadata" . | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: sundown-uninstall
subjects:
  - kind: ServiceAccount
    name: sundown-uninstall
    namespace: {{ .Release.Namespace }}
---
apiVersion: batch/v1
kind: Job
metadata:
  namespace: {{ .Release.Namespace }}
  {{- include "sundown.uninstall.metadata" . | nindent 2 }}
    helm.sh/hook-weight: "1"
    # Its log names the nodes that are still in flight.
    helm.sh/hook-output-log-policy: hook-succeeded,hook-failed
spec:
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      serviceAccountName: sundown-uninstall
      {{- include "sundown.placement" . | nindent 6 }}
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: uninstall
          image: {{ include "sundown.image" . }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args: [uninstall, --timeout={{ .Values.uninstall.timeout }}]
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          terminationMessagePolicy: FallbackToLogsOnError
