apiVersion: apps/v1
kind: Deployment
metadata:
  name: sundown
  namespace: sundown-system
  labels:
    app.kubernetes.io/name: sundown
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: sundown
  template:
    metadata:
      labels:
        app.kubernetes.io/name: sundown
    spec:
      serviceAccountName: sundown
      containers:
        - name: sundown
          image: sundown:dev
          args:
            - --leader-elect
            - --webhook-cert-dir=/etc/sundown/tls
          ports:
            - {name: webhook, containerPort: 9443}
            - {name: metrics, containerPort: 8080}
            - {name: health, containerPort: 8081}
          readinessProbe:
            httpGet: {path: /readyz, port: health}
          livenessProbe:
            httpGet: {path: /healthz, port: health}
          volumeMounts:
            - {name: tls, mountPath: /etc/sundown/tls, readOnly: true}
      volumes:
        - name: tls
          secret:
            secretName: sundown-webhook-tls
