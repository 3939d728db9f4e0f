{{- if .Values.defaultPolicy.enabled }}
{{- $provider := .Values.defaultPolicy.spec.provider | default "None" }}
{{- if and (eq $provider "AWS") (not .Values.providers.aws.clusterName) }}
{{- fail "defaultPolicy.spec.provider is AWS, which needs providers.aws.clusterName" }}
{{- end }}
{{- if and (eq $provider "HTTP") (not .Values.providers.http.url) }}
{{- fail "defaultPolicy.spec.provider is HTTP, which needs providers.http.url" }}
{{- end }}
{{- if and (eq $provider "ClusterAPI") (not (.Values.providers.clusterAPI | default dict).clusterName) }}
{{- fail "defaultPolicy.spec.provider is ClusterAPI, which needs providers.clusterAPI.clusterName" }}
{{- end }}
apiVersion: sundown.dev/v1alpha1
kind: TerminationPolicy
metadata:
  name: default
spec: {{- toYaml .Values.defaultPolicy.spec | nindent 2 }}
{{- end }}
