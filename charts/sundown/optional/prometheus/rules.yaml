apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: sundown
  namespace: sundown-system
  labels:
    app.kubernetes.io/name: sundown
spec:
  groups:
    - name: sundown
      rules:
        # Not by blocker: a drain whose blocker keeps changing would start the alert afresh each time.
        # A terminable node counts only if its preflight fails; waiting for a slot is what the policy asks for.
        - alert: SundownDrainStuck
          expr: |
            max by (policy, phase) (
              sundown_oldest_node_seconds{phase=~"draining|drained|terminated"}
              or sundown_oldest_node_seconds{phase="terminable", blocked_by=~"Admission|Provider|NoSuccessor|State"}
            ) > 3600
          for: 5m
          labels:
            severity: warning
          annotations:
            summary: A node of policy {{ $labels.policy }} has been {{ $labels.phase }} for over an hour.
            description: kubectl sundown status names the node, what blocks it and how to fix that.
        - alert: SundownReplacementOverdue
          expr: max by (policy) (sundown_oldest_replacement_owed_seconds) > 900
          for: 1m
          labels:
            severity: warning
          annotations:
            summary: A node of policy {{ $labels.policy }} has had no replacement for over 15 minutes.
            description: The pool is short, and its roll waits. kubectl sundown status says what is missing.
        - alert: SundownBrakeOn
          expr: max by (policy) (sundown_brake) == 1
          for: 1m
          labels:
            severity: warning
          annotations:
            summary: More nodes of policy {{ $labels.policy }} are unhealthy than maxUnhealthy allows.
            description: No trigger and no scale-down starts, so broken nodes are not replaced. Look for a common cause; kubectl sundown status has the counts.
        - alert: SundownProviderFailing
          expr: |
            sum by (provider, call) (rate(sundown_provider_calls_total{result!="ok"}[10m]))
              / sum by (provider, call) (rate(sundown_provider_calls_total[10m])) > 0.5
          for: 15m
          labels:
            severity: warning
          annotations:
            summary: Most {{ $labels.call }} calls to provider {{ $labels.provider }} fail or are refused.
            description: Machines are not being removed. kubectl sundown status shows the provider's answer.
        - alert: SundownNoLeader
          expr: absent(sundown_leader == 1)
          for: 5m
          labels:
            severity: critical
          annotations:
            summary: No Sundown replica leads, or none can be scraped.
            description: No node moves on. See kubectl get pods -n sundown-system.
