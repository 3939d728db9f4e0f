apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: sundown
  namespace: sundown-system
  labels:
    app.kubernetes.io/name: sundown
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: sundown
      app.kubernetes.io/component: metrics
  endpoints:
    - {port: metrics, path: /metrics, interval: 30s}
