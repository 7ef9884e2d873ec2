# For `promtool test rules`. Each rule is tried before it should fire, when it should, and after its cause has gone.
rule_files: [../../../deploy/prometheus/alerts.yaml]
evaluation_interval: 1m
tests:
  - name: Redis is down, while the schedulers still reach NATS
    interval: 1m
    input_series:
      - {series: 'belay_store_up{check="ledger",instance="a"}', values: 1 0 1 1 1 0x4 1x5}
      - {series: 'belay_store_up{check="ledger",instance="b"}', values: 1 1 1 1 1 0x4 1x5}
      - {series: 'belay_store_up{check="streams",instance="a"}', values: 1x15}
      - {series: 'belay_queue_depth{queue="default",instance="a"}', values: 0x15}
    alert_rule_test:
      - {eval_time: 2m, alertname: BelayStoreUnavailable}
      - {eval_time: 9m, alertname: BelayNoScheduler}
      - eval_time: 6m
        alertname: BelayStoreUnavailable
        exp_alerts:
          - exp_labels: {severity: critical, check: ledger}
            exp_annotations:
              summary: The check ledger fails
              description: It fails in 2 processes, whose logs give the cause. A scheduler among them refuses every webhook.
      - {eval_time: 10m, alertname: BelayStoreUnavailable}

  - name: waits stay overdue
    interval: 1m
    input_series:
      - {series: 'belay_overdue_waits{instance="a"}', values: 0 9 0 3x15 0x5}
      - {series: 'belay_overdue_waits{instance="b"}', values: 0 0 0 3x15 0x5}
    alert_rule_test:
      - {eval_time: 12m, alertname: BelayWaitsOverdue}
      - eval_time: 13m
        alertname: BelayWaitsOverdue
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: Waits do not end
              description: 3 executions should have gone on and have not. Does a worker serve their queue?
      - {eval_time: 19m, alertname: BelayWaitsOverdue}

  - name: a pause outlasts the scheduler that first reported it
    interval: 1m
    input_series:
      - {series: 'belay_paused{kind="host",target="api.example.com",instance="a"}', values: 1x30 stale}
      - {series: 'belay_paused{kind="host",target="api.example.com",instance="b"}', values: _x25 1x45 stale}
      - {series: 'belay_paused{kind="workflow",target="brief",instance="a"}', values: 1x20 stale}
    alert_rule_test:
      - {eval_time: 59m, alertname: BelayPausedForLong}
      - eval_time: 60m
        alertname: BelayPausedForLong
        exp_alerts:
          - exp_labels: {severity: warning, kind: host, target: api.example.com}
            exp_annotations:
              summary: The host api.example.com has been paused for an hour
              description: Its work is accepted and piles up until `belay resume`.
      - {eval_time: 72m, alertname: BelayPausedForLong}

  - name: a key stays held
    interval: 1m
    input_series:
      - {series: 'belay_policy_held_keys{rule="in-order",instance="a"}', values: 0 2x9 0x5}
      - {series: 'belay_policy_held_keys{rule="in-order",instance="b"}', values: 0 2x9 0x5}
    alert_rule_test:
      - {eval_time: 5m, alertname: BelayKeysHeld}
      - eval_time: 6m
        alertname: BelayKeysHeld
        exp_alerts:
          - exp_labels: {severity: warning, rule: in-order}
            exp_annotations:
              summary: Dead letters hold keys of rule in-order
              description: The executions of 2 keys wait until their letters are resolved or discarded. `belay policy status` names them.
      - {eval_time: 11m, alertname: BelayKeysHeld}

  - name: ticks keep being skipped
    interval: 1m
    input_series:
      - {series: 'belay_policy_skipped_ticks{rule="stuck"}', values: 0+1x130}
      - {series: 'belay_policy_skipped_ticks{rule="once"}', values: 0 1x129}
    alert_rule_test:
      - {eval_time: 110m, alertname: BelayTicksSkipped}
      - eval_time: 125m
        alertname: BelayTicksSkipped
        exp_alerts:
          - exp_labels: {severity: warning, rule: stuck}
            exp_annotations:
              summary: Rule stuck has skipped ticks in each of the last two hours
              description: An execution of the schedule is stuck, or they take longer than its interval.

  - name: a breaker stays open
    interval: 1m
    input_series:
      - {series: 'belay_policy_open_breakers{rule="payments",instance="a"}', values: 0 2x9 0x5}
      - {series: 'belay_policy_open_breakers{rule="payments",instance="b"}', values: 0 2x9 0x5}
      - {series: 'belay_policy_open_breakers{rule="mail",instance="a"}', values: 0 1 1 0x12}
    alert_rule_test:
      - {eval_time: 5m, alertname: BelayBreakerOpen}
      - eval_time: 6m
        alertname: BelayBreakerOpen
        exp_alerts:
          - exp_labels: {severity: warning, rule: payments}
            exp_annotations:
              summary: A breaker of rule payments is open
              description: Calls to 2 hosts are held back or fail. `belay policy status` names the hosts.
      - {eval_time: 11m, alertname: BelayBreakerOpen}
