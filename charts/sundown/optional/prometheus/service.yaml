apiVersion: v1
kind: Service
metadata:
  name: sundown-metrics
  namespace: sundown-system
  labels:
    app.kubernetes.io/name: sundown
    app.kubernetes.io/component: metrics
spec:
  clusterIP: None
  selector:
    app.kubernetes.io/name: sundown
  ports:
    - {name: metrics, port: 8080, targetPort: metrics}
