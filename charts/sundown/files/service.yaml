apiVersion: v1
kind: Service
metadata:
  name: sundown-webhook
  namespace: sundown-system
spec:
  selector:
    app.kubernetes.io/name: sundown
  ports:
    - {name: webhook, port: 443, targetPort: webhook}
