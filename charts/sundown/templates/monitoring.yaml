{{- /* `make generate` copies these from config/prometheus. */}}
{{- $metrics := .Values.metrics | default dict }}
{{- range $file, $values := dict "service" $metrics.serviceMonitor "monitor" $metrics.serviceMonitor "rules" $metrics.rules }}
{{- if ($values).enabled }}
{{- $object := $.Files.Get (printf "optional/prometheus/%s.yaml" $file) | replace "sundown-system" $.Release.Namespace | fromYaml }}
{{- $_ := merge $object.metadata.labels ($values.labels | default dict) }}
---
{{ toYaml $object }}
{{- end }}
{{- end }}
