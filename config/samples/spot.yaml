# Drains a node on AWS's notice. Run aws-node-termination-handler with --taint-node --cordon-only, so that it only marks nodes.
apiVersion: sundown.dev/v1alpha1
kind: TerminationPolicy
metadata:
  name: default
spec:
  triggers:
    # The instance ends two minutes after the notice, whatever Sundown does.
    - {name: spot-interruption, taint: aws-node-termination-handler/spot-itn, action: Drain, urgent: true, deadline: 100s}
    - {name: scheduled-event, taint: aws-node-termination-handler/scheduled-maintenance, action: Drain}
