{{- $aws := .Values.providers.aws }}
{{- $http := .Values.providers.http }}
{{- $capi := .Values.providers.clusterAPI | default dict }}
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
  labels:
    app.kubernetes.io/name: sundown
spec:
  replicas: {{ .Values.replicas }}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels:
      app.kubernetes.io/name: sundown
  template:
    metadata:
      labels:
        app.kubernetes.io/name: sundown
      {{- with .Values.podAnnotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: sundown
      priorityClassName: sundown
      {{- include "sundown.placement" . | nindent 6 }}
      # Preferred only: a replica must be able to leave a node even when just one other is left.
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector: {matchLabels: {app.kubernetes.io/name: sundown}}
      topologySpreadConstraints:
        - topologyKey: topology.kubernetes.io/zone
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector: {matchLabels: {app.kubernetes.io/name: sundown}}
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
          {{- with $aws.region }}
          env:
            - {name: AWS_REGION, value: {{ quote . }}}
          {{- end }}
          ports:
            - {name: webhook, containerPort: 9443}
            - {name: metrics, containerPort: 8080}
            - {name: health, containerPort: 8081}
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
