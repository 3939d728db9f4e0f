{{- $aws := .Values.providers.aws }}
{{- $http := .Values.providers.http }}
{{- $capi := .Values.providers.clusterAPI | default dict }}
{{- /* Newer values are missing after helm upgrade --reuse-values from a chart that lacked them. */}}
{{- $webhookPort := (.Values.webhook).port | default 9443 | int }}
{{- $metricsPort := (.Values.metrics).port | default 8080 | int }}
{{- $healthPort := (.Values.health).port | default 8081 | int }}
{{- if lt (len (uniq (list $webhookPort $metricsPort $healthPort))) 3 }}
{{- fail "webhook.port, metrics.port and health.port must all differ" }}
{{- end }}
{{- $selected := dict "app.kubernetes.io/name" "sundown" }}
{{- $env := .Values.extraEnv | default list }}
{{- with $aws.region }}
{{- $env = prepend $env (dict "name" "AWS_REGION" "value" .) }}
{{- end }}
{{- $secrets := dict "cluster-api" $capi.kubeconfigSecret "provider-ca" $http.caSecret "provider-token" $http.tokenSecret }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: sundown
  namespace: {{ .Release.Namespace }}
  {{- with .Values.serviceAccount.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: sundown
  namespace: {{ .Release.Namespace }}
  labels: {{- merge (dict) $selected (.Values.labels | default dict) | toYaml | nindent 4 }}
spec:
  replicas: {{ .Values.replicas }}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels:
      app.kubernetes.io/name: sundown
  template:
    metadata:
      labels: {{- merge (dict) $selected (.Values.podLabels | default dict) (.Values.labels | default dict) | toYaml | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: sundown
      priorityClassName: {{ .Values.priorityClassName | default "sundown" | quote }}
      {{- if .Values.hostNetwork }}
      hostNetwork: true
      dnsPolicy: ClusterFirstWithHostNet
      {{- end }}
      {{- include "sundown.placement" . | nindent 6 }}
      {{- with .Values.affinity }}
      affinity: {{ toJson . }}
      {{- else }}
      # Preferred only: a replica must be able to leave a node even when just one other is left.
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector: {matchLabels: {app.kubernetes.io/name: sundown}}
      {{- end }}
      {{- with .Values.topologySpreadConstraints }}
      topologySpreadConstraints: {{ toJson . }}
      {{- else }}
      topologySpreadConstraints:
        - topologyKey: topology.kubernetes.io/zone
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector: {matchLabels: {app.kubernetes.io/name: sundown}}
      {{- end }}
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: sundown
          image: {{ include "sundown.image" . }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - --namespace={{ .Release.Namespace }}
            - --shutdown-delay=5s
            - --webhook-authenticate
            {{- if not .Values.certManager.enabled }}
            - --webhook-self-signed
            {{- end }}
            {{- if ne $webhookPort 9443 }}
            - --webhook-bind-address=:{{ $webhookPort }}
            {{- end }}
            {{- if ne $metricsPort 8080 }}
            - --metrics-bind-address=:{{ $metricsPort }}
            {{- end }}
            {{- if ne $healthPort 8081 }}
            - --health-probe-bind-address=:{{ $healthPort }}
            {{- end }}
            {{- with .Values.placeholderImage }}
            - {{ print "--placeholder-image=" . | quote }}
            {{- end }}
            {{- with $aws.clusterName }}
            - {{ print "--aws-cluster-name=" . | quote }}
            {{- end }}
            {{- with $capi.clusterName }}
            - {{ print "--cluster-api-cluster-name=" . | quote }}
            - {{ print "--cluster-api-namespace=" ($capi.namespace | default "default") | quote }}
            {{- end }}
            {{- if $capi.kubeconfigSecret }}
            - --cluster-api-kubeconfig=/etc/sundown/cluster-api/kubeconfig
            {{- end }}
            {{- with $http.url }}
            - {{ print "--http-provider-url=" . | quote }}
            {{- end }}
            {{- if $http.caSecret }}
            - --http-provider-ca-file=/etc/sundown/provider-ca/ca.crt
            {{- end }}
            {{- if $http.tokenSecret }}
            - --http-provider-token-file=/etc/sundown/provider-token/token
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          {{- with $env }}
          env: {{ toJson . }}
          {{- end }}
          ports:
            - {name: webhook, containerPort: {{ $webhookPort }}}
            - {name: metrics, containerPort: {{ $metricsPort }}}
            - {name: health, containerPort: {{ $healthPort }}}
          readinessProbe:
            httpGet: {path: /readyz, port: health}
            periodSeconds: 2
          livenessProbe:
            httpGet: {path: /healthz, port: health}
            timeoutSeconds: 5
            failureThreshold: 6
          resources: {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - {name: tls, mountPath: /etc/sundown/tls, readOnly: true}
            {{- range $name, $secret := $secrets }}
            {{- if $secret }}
            - {name: {{ $name }}, mountPath: /etc/sundown/{{ $name }}, readOnly: true}
            {{- end }}
            {{- end }}
            {{- range .Values.extraVolumeMounts }}
            - {{ toJson . }}
            {{- end }}
      volumes:
        - name: tls
          secret:
            secretName: sundown-webhook-tls
        {{- range $name, $secret := $secrets }}
        {{- if $secret }}
        - name: {{ $name }}
          secret:
            secretName: {{ quote $secret }}
        {{- end }}
        {{- end }}
        {{- range .Values.extraVolumes }}
        - {{ toJson . }}
        {{- end }}
