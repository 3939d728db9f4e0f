{{- /* Sundown has to be running to take its marks off the nodes, so this goes before anything is removed. */}}
{{- define "sundown.uninstall.metadata" -}}
annotations:
  helm.sh/hook: pre-delete
  helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
{{- end }}
{{- /* The value is missing after helm upgrade --reuse-values from a chart that lacked it. */}}
{{- if ne (toString .Values.uninstall.enabled) "false" }}
{{- $job := "sundown-uninstall" }}
{{- /* Only helm template finds nothing. Its output may be applied again, and a Job's pod cannot be changed. */}}
{{- if not (lookup "rbac.authorization.k8s.io/v1" "ClusterRole" "" "cluster-admin") }}
{{- $pod := list .Chart.Version (include "sundown.image" .) (include "sundown.placement" .) .Values.image.pullPolicy .Values.uninstall.timeout }}
{{- $job = printf "%s-%s" $job (toJson $pod | sha256sum | trunc 8) }}
{{- end }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: sundown-uninstall
  namespace: {{ .Release.Namespace }}
  {{- include "sundown.uninstall.metadata" . | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: sundown-uninstall
  {{- include "sundown.uninstall.metadata" . | nindent 2 }}
rules:
  - apiGroups: [sundown.dev]
    resources: [terminationpolicies]
    verbs: [list, delete]
  - apiGroups: [""]
    resources: [nodes]
    verbs: [list, watch]
  # To tell helm uninstall from a tool that applies the rendered chart.
  - apiGroups: [batch]
    resources: [jobs]
    resourceNames: [{{ $job }}]
    verbs: [get]
  - apiGroups: [""]
    resources: [serviceaccounts]
    resourceNames: [sundown]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: sundown-uninstall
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
  name: {{ $job }}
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
          args: [uninstall, --timeout={{ .Values.uninstall.timeout }}, --helm-job={{ .Release.Namespace }}/{{ $job }}]
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          terminationMessagePolicy: FallbackToLogsOnError
{{- end }}
