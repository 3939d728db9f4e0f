apiVersion: apps/v1
kind: Deployment
metadata:
  name: sundown
  namespace: sundown-system
  labels:
    app.kubernetes.io/name: sundown
spec:
  replicas: 2
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels:
      app.kubernetes.io/name: sundown
  template:
    metadata:
      labels:
        app.kubernetes.io/name: sundown
    spec:
      serviceAccountName: sundown
      priorityClassName: sundown
      nodeSelector:
        kubernetes.io/os: linux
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
          image: sundown:dev
          imagePullPolicy: IfNotPresent
          args:
            - --namespace=sundown-system
            - --shutdown-delay=5s
            - --webhook-authenticate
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
          # Memory grows with the cluster, so there is no limit to be killed by on the day that it is needed.
          resources:
            requests: {cpu: 50m, memory: 128Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - {name: tls, mountPath: /etc/sundown/tls, readOnly: true}
      volumes:
        - name: tls
          secret:
            secretName: sundown-webhook-tls
