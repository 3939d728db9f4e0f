image:
  # Build it with `make image`, and push it where your nodes can pull it.
  repository: sundown
  # Empty means the chart's appVersion.
  tag: ""
  # As in sha256:0123... It takes the place of the tag.
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []
# What the pods of drain.reserveRoom run. Empty means the pause image of Kubernetes.
placeholderImage: ""

replicas: 2
# Memory grows with the cluster, so there is no limit to be killed by on the day that it is needed.
resources:
  requests: {cpu: 50m, memory: 128Mi}
nodeSelector:
  kubernetes.io/os: linux
tolerations: []
# Each of these three, unless empty, replaces the chart's own: a preference for different nodes, one for different
# zones, and the priority class sundown.
affinity: {}
topologySpreadConstraints: []
priorityClassName: ""
# Labels for the Deployment and its pods, and for the pods alone.
labels: {}
podLabels: {}
podAnnotations: {}
extraArgs: []
extraEnv: []
extraVolumes: []
extraVolumeMounts: []

# For an API server that cannot reach pods, as on EKS with an overlay network. The ports must then be free on the
# nodes, an upgrade needs one node more than there are replicas, and the pods no longer meet the baseline Pod Security level.
hostNetwork: false
# The firewall of a private GKE cluster lets the API server reach only 443 and 10250.
webhook:
  port: 9443
health:
  port: 8081
metrics:
  port: 8080
  # These two need the Prometheus Operator's CRDs. The labels are those by which your Prometheus selects them.
  serviceMonitor:
    enabled: false
    labels: {}
  rules:
    enabled: false
    labels: {}

networkPolicy:
  # Admits traffic only to the webhook and the metrics.
  enabled: false
  # NetworkPolicy peers, such as the API server's addresses and Prometheus's namespace. Empty means anybody.
  webhookFrom: []
  metricsFrom: []

serviceAccount:
  # For IRSA: eks.amazonaws.com/role-arn.
  annotations: {}

certManager:
  # If false, Sundown issues and renews its own certificate.
  enabled: false

# Deletes by these users never reach the webhook. They delete Nodes whose machines are gone already.
# A list that you give replaces this one. To add to it, use extraExemptUsers.
exemptUsers:
  - system:serviceaccount:kube-system:node-controller
  - system:serviceaccount:kube-system:cloud-controller-manager
  - system:serviceaccount:kube-system:generic-garbage-collector
  - system:serviceaccount:kube-system:hcloud-cloud-controller-manager
  - system:serviceaccount:openshift-machine-api:machine-api-controllers
extraExemptUsers: []

providers:
  aws:
    # Turns the provider on, for instances tagged kubernetes.io/cluster/NAME.
    clusterName: ""
    region: ""
  clusterAPI:
    # Turns the provider on, for the Machines of this Cluster object.
    clusterName: ""
    namespace: default
    # A Secret in the release's namespace, whose key kubeconfig reaches the management cluster. Empty means this cluster.
    kubeconfigSecret: ""
  http:
    # Turns the provider on.
    url: ""
    # Secrets in the release's namespace, with the keys ca.crt and token.
    caSecret: ""
    tokenSecret: ""

# A TerminationPolicy named default. Without a policy, installing changes nothing.
defaultPolicy:
  enabled: false
  spec: {}

# More TerminationPolicies: the spec of each, under its name.
policies: {}

uninstall:
  # The Job that releases the nodes before `helm uninstall` removes anything. Under any other tool it does nothing.
  enabled: true
  # How long `helm uninstall` waits for removals that cannot be cancelled. Keep it below Helm's own --timeout.
  timeout: 4m
