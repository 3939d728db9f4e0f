{{- $capi := .Values.providers.clusterAPI | default dict }}
{{- if and $capi.clusterName (not $capi.kubeconfigSecret) }}
{{- $namespace := $capi.namespace | default "default" }}
{{ .Files.Get "optional/role.yaml" | replace "  name: sundown-cluster-api\n" (printf "  name: sundown-cluster-api\n  namespace: %q\n" $namespace) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: sundown-cluster-api
  namespace: {{ quote $namespace }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: sundown-cluster-api}
subjects:
  - {kind: ServiceAccount, name: sundown, namespace: {{ .Release.Namespace }}}
{{- end }}
