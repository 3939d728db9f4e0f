apiVersion: v2
name: sundown
description: Makes kubectl delete node drain the node and terminate its machine first.
type: application
version: 0.1.0
appVersion: dev
kubeVersion: ">=1.30.0-0"
