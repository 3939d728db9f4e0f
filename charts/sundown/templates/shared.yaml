{{- /* `make generate` copies files/ from config/. Names are fixed, as a cluster has one Sundown. */}}
{{- $unwanted := ternary "files/secret.yaml" "files/certificate.yaml" .Values.certManager.enabled }}
{{- $defaultImage := "registry.k8s.io/pause:3.10" }}
{{- range $path, $_ := .Files.Glob "files/*.yaml" }}
{{- if ne $path $unwanted }}
---
{{ $.Files.Get $path | replace "sundown-system" $.Release.Namespace | replace $defaultImage ($.Values.placeholderImage | default $defaultImage) }}
{{- end }}
{{- end }}
