apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: sundown-selfsigned
  namespace: sundown-system
spec:
  selfSigned: {}
---
# A CA of its own that outlives the serving certificate, so that renewing the latter never leaves the
# API server trusting one certificate while a replica still serves another.
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: sundown-ca
  namespace: sundown-system
spec:
  isCA: true
  commonName: sundown-ca
  secretName: sundown-ca
  duration: 87600h
  privateKey: {algorithm: ECDSA, rotationPolicy: Never}
  issuerRef: {kind: Issuer, name: sundown-selfsigned}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: sundown-ca
  namespace: sundown-system
spec:
  ca:
    secretName: sundown-ca
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: sundown-webhook
  namespace: sundown-system
spec:
  secretName: sundown-webhook-tls
  dnsNames:
    - sundown-webhook.sundown-system.svc
  privateKey: {algorithm: ECDSA, rotationPolicy: Always}
  issuerRef: {kind: Issuer, name: sundown-ca}
