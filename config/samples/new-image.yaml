# Replaces every node that has another image than the one named here. Change the launch template first, then this.
apiVersion: sundown.dev/v1alpha1
kind: TerminationPolicy
metadata:
  name: default
spec:
  provider: AWS # or any other that terminates machines
  maxConcurrent: 10%
  rollBy: topology.kubernetes.io/zone
  triggers:
    - name: old-image
      selector:
        matchExpressions:
          # Without the first line, NotIn would also match every node that lacks the label.
          - {key: eks.amazonaws.com/nodegroup-image, operator: Exists}
          - {key: eks.amazonaws.com/nodegroup-image, operator: NotIn, values: [ami-0123456789abcdef0]}
