apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - service_account.yaml
  - cluster_role.yaml
  - leader_election.yaml
  - webhook_path.yaml
