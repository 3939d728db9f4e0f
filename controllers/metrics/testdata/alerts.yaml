# For promtool test rules. alerts_test.go writes rules.yaml beside a copy of this file.
rule_files: [rules.yaml]
evaluation_interval: 1m
tests:
  - name: a drain and a failed preflight are stuck after an hour, but a queue and an idle node are not
    interval: 1m
    input_series:
      - {series: 'sundown_oldest_node_seconds{policy="web", phase="draining", blocked_by="DisruptionBudget"}', values: 0+60x62 stale}
      - {series: 'sundown_oldest_node_seconds{policy="web", phase="draining", blocked_by="Finalizer"}', values: _x63 3780+60x10 stale}
      - {series: 'sundown_oldest_node_seconds{policy="db", phase="terminable", blocked_by="Admission"}', values: 0+60x73 stale}
      - {series: 'sundown_oldest_node_seconds{policy="web", phase="terminable", blocked_by="Concurrency"}', values: 0+60x90}
      - {series: 'sundown_oldest_node_seconds{policy="web", phase="underutilized", blocked_by="MinNodes"}', values: 0+60x90}
    alert_rule_test:
      - {alertname: SundownDrainStuck, eval_time: 60m}
      - alertname: SundownDrainStuck
        eval_time: 66m
        exp_alerts:
          - exp_labels: {severity: warning, policy: web, phase: draining}
            exp_annotations:
              summary: A node of policy web has been draining for over an hour.
              description: kubectl sundown status names the node, what blocks it and how to fix that.
          - exp_labels: {severity: warning, policy: db, phase: terminable}
            exp_annotations:
              summary: A node of policy db has been terminable for over an hour.
              description: kubectl sundown status names the node, what blocks it and how to fix that.
      - {alertname: SundownDrainStuck, eval_time: 80m}

  - name: a replacement is overdue after a quarter of an hour, but a long roll is not
    interval: 1m
    input_series:
      - {series: 'sundown_oldest_replacement_owed_seconds{policy="web"}', values: 0+60x20 stale}
      - {series: 'sundown_oldest_replacement_owed_seconds{policy="db"}', values: 0+60x9 0+60x9 0+60x9}
    alert_rule_test:
      - {alertname: SundownReplacementOverdue, eval_time: 15m}
      - alertname: SundownReplacementOverdue
        eval_time: 18m
        exp_alerts:
          - exp_labels: {severity: warning, policy: web}
            exp_annotations:
              summary: A node of policy web has had no replacement for over 15 minutes.
              description: The pool is short, and its roll waits. kubectl sundown status says what is missing.
      - {alertname: SundownReplacementOverdue, eval_time: 25m}

  - name: the brake alerts for as long as it is on
    interval: 1m
    input_series:
      - {series: 'sundown_brake{policy="web"}', values: 0 0 1x8 0x5}
      - {series: 'sundown_brake{policy="db"}', values: 0x15}
    alert_rule_test:
      - {alertname: SundownBrakeOn, eval_time: 2m}
      - alertname: SundownBrakeOn
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: warning, policy: web}
            exp_annotations:
              summary: More nodes of policy web are unhealthy than maxUnhealthy allows.
              description: No trigger and no scale-down starts, so broken nodes are not replaced. Look for a common cause; kubectl sundown status has the counts.
      - {alertname: SundownBrakeOn, eval_time: 12m}

  - name: a call that keeps failing alerts, but one that fails now and then does not
    interval: 1m
    input_series:
      - {series: 'sundown_provider_calls_total{provider="HTTP", call="terminate", result="error"}', values: 1+2x30 61+0x30}
      - {series: 'sundown_provider_calls_total{provider="HTTP", call="status", result="ok"}', values: 1+20x60}
      - {series: 'sundown_provider_calls_total{provider="HTTP", call="status", result="error"}', values: 1+1x60}
    alert_rule_test:
      - {alertname: SundownProviderFailing, eval_time: 10m}
      - alertname: SundownProviderFailing
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, provider: HTTP, call: terminate}
            exp_annotations:
              summary: Most terminate calls to provider HTTP fail or are refused.
              description: Machines are not being removed. kubectl sundown status shows the provider's answer.
      - {alertname: SundownProviderFailing, eval_time: 45m}

  - name: a failover is quiet, but standbys alone and no replica at all are not
    interval: 1m
    input_series:
      - {series: 'sundown_leader{pod="a"}', values: 1+0x4 stale}
      - {series: 'sundown_leader{pod="b"}', values: 0+0x6 1+0x7 0+0x9 stale}
    alert_rule_test:
      - {alertname: SundownNoLeader, eval_time: 6m}
      - {alertname: SundownNoLeader, eval_time: 12m}
      - alertname: SundownNoLeader
        eval_time: 22m
        exp_alerts: &leaderless
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: No Sundown replica leads, or none can be scraped.
              description: No node moves on. See kubectl get pods -n sundown-system.
      - {alertname: SundownNoLeader, eval_time: 40m, exp_alerts: *leaderless}
