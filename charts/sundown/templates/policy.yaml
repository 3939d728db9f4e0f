{{- $policies := deepCopy (.Values.policies | default dict) }}
{{- if .Values.defaultPolicy.enabled }}
{{- if hasKey $policies "default" }}
{{- fail "defaultPolicy.enabled and policies.default both give the policy named default; keep one" }}
{{- end }}
{{- $_ := set $policies "default" .Values.defaultPolicy.spec }}
{{- end }}
{{- $providers := .Values.providers }}
{{- $needs := dict "AWS" "aws.clusterName" "HTTP" "http.url" "ClusterAPI" "clusterAPI.clusterName" }}
{{- $has := dict "AWS" $providers.aws.clusterName "HTTP" $providers.http.url "ClusterAPI" ($providers.clusterAPI).clusterName }}
{{- range $name, $spec := $policies }}
{{- $provider := $spec.provider | default "None" }}
{{- if and (hasKey $needs $provider) (not (get $has $provider)) }}
{{- fail (printf "the provider of policy %s is %s, which needs providers.%s" $name $provider (get $needs $provider)) }}
{{- end }}
---
apiVersion: sundown.dev/v1alpha1
kind: TerminationPolicy
metadata:
  name: {{ quote $name }}
spec: {{- toYaml $spec | nindent 2 }}
{{- end }}
