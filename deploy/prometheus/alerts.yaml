# Alert rules for Belay. They expect every scheduler and worker to be scraped.
# Schedulers all report the same fleet-wide gauges, so those are taken with max or min.
# A workflow's alert gets its name from belay_workflow_info in the summary.
groups:
  - name: belay-workflows
    rules:
      # The first half catches a busy workflow soon, and the second one that runs every hour or two.
      - alert: BelayWorkflowKeepsFailing
        expr: |
          (
            sum by (workflow) (increase(belay_executions_total{status="error"}[15m])) >= 5
            and
            sum by (workflow) (increase(belay_executions_total{status="error"}[15m]))
              / sum by (workflow) (increase(belay_executions_total[15m])) > 0.25
          )
          or
          (
            sum by (workflow) (increase(belay_executions_total{status="error"}[6h])) >= 3
            unless
            sum by (workflow) (increase(belay_executions_total{status="success"}[6h])) > 0
          )
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: &workflow >-
            Workflow {{ $labels.workflow }}
            {{- with printf "belay_workflow_info{workflow=%q}" $labels.workflow | query }} ({{ . | first | label "name" }}){{ end }}
          description: It has failed about {{ $value | printf "%.0f" }} times lately. Its dead letters show the cause.

      - alert: BelayScheduleStopped
        expr: time() - min by (workflow) (belay_schedule_next_tick_timestamp_seconds) > 120
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: *workflow
          description: A tick has been due for {{ $value | humanizeDuration }} and has not fired. Look at the schedulers' logs and readiness.

      # A tick that fires can still fail to run, as on a queue that no worker serves.
      - alert: BelayScheduledWorkflowNotRunning
        expr: |
          max by (workflow) (changes(belay_schedule_last_tick_timestamp_seconds[1h] offset 15m)) > 0
          unless
          sum by (workflow) (increase(belay_executions_total[80m])) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: *workflow
          description: Its schedule fired over 15 minutes ago, and no execution has ended since. Its runs are queued, stuck, or in a long wait.

      - alert: BelayErrorWorkflowFails
        expr: sum by (reason) (increase(belay_error_workflow_failures_total[15m])) > 0
        labels: {severity: critical}
        annotations:
          summary: An error workflow {{ if eq $labels.reason "failed" }}failed{{ else }}could not start{{ end }}
          description: The failures that it should have reported may have reached nobody. They are among the dead letters.

      - alert: BelayDeadLettersPilingUp
        expr: |
          sum(max by (workflow) (belay_dead_letters)) > 100
          and
          sum(max by (workflow) (belay_dead_letters)) > sum(max by (workflow) (belay_dead_letters offset 30m))
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Dead letters are piling up
          description: There are {{ $value }}, more than half an hour ago. Fix their cause, then replay or discard them.

      - alert: BelayWritesInDoubt
        expr: sum(increase(belay_writes_in_doubt_total[30m])) > 0
        labels: {severity: warning}
        annotations:
          summary: Writes may or may not have taken effect
          description: Each has a dead letter. Check with the other system, and settle it.

  - name: belay-fleet
    rules:
      # The gauge is missing if no scheduler is up, or if none can reach NATS.
      - alert: BelayNoScheduler
        expr: absent(belay_queue_depth)
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: No scheduler is working
          description: Webhooks are not taken, schedules do not fire, and waits do not end.

      - alert: BelayQueueStalled
        expr: max by (queue) (belay_queue_oldest_task_age_seconds) > 300
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Queue {{ $labels.queue }} is behind
          description: Its oldest task has waited {{ $value | humanizeDuration }}. It needs more workers, or has none.

      - alert: BelayFailuresNotReported
        expr: max(belay_oldest_unreported_failure_age_seconds) > 120
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Failures wait for their error workflows and dead letters
          description: The oldest has waited {{ $value | humanizeDuration }}. Is a worker with the role errors running?

      - alert: BelayTasksRedelivered
        expr: sum(rate(belay_task_deliveries_total{delivery="repeated"}[10m])) / sum(rate(belay_task_deliveries_total[10m])) > 0.1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Tasks keep coming back
          description: '{{ $value | humanizePercentage }} of deliveries are repeats. Workers are crashing, or cannot reach a store.'

      # Each process reports its own checks, which needs no store.
      - alert: BelayStoreUnavailable
        expr: count by (check) (belay_store_up == 0)
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: The check {{ $labels.check }} fails
          description: It fails in {{ $value }} processes, whose logs give the cause. A scheduler among them refuses every webhook.

      - alert: BelayWaitsOverdue
        expr: max(belay_overdue_waits) > 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: Waits do not end
          description: '{{ $value }} executions should have gone on and have not. Does a worker serve their queue?'

  - name: belay-policies
    rules:
      - alert: BelayPausedForLong
        expr: max by (kind, target) (belay_paused) > 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: The {{ $labels.kind }} {{ $labels.target }} has been paused for an hour
          description: Its work is accepted and piles up until `belay resume`.

      - alert: BelayKeysHeld
        expr: max by (rule) (belay_policy_held_keys) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Dead letters hold keys of rule {{ $labels.rule }}
          description: The executions of {{ $value }} keys wait until their letters are resolved or discarded. `belay policy status` names them.

      - alert: BelayTicksSkipped
        expr: max by (rule) (delta(belay_policy_skipped_ticks[1h])) > 0
        for: 2h
        labels: {severity: warning}
        annotations:
          summary: Rule {{ $labels.rule }} has skipped ticks in each of the last two hours
          description: An execution of the schedule is stuck, or they take longer than its interval.

      - alert: BelayBreakerOpen
        expr: max by (rule) (belay_policy_open_breakers) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A breaker of rule {{ $labels.rule }} is open
          description: Calls to {{ $value }} hosts are held back or fail. `belay policy status` names the hosts.
