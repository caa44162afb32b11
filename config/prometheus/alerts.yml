# Alert rules for Poolwright. They assume one scrape job for each installation, named poolwright.
groups:
  - name: poolwright
    rules:
      - alert: PoolwrightIterationStale
        expr: >-
          time() - poolwright_last_iteration_timestamp_seconds > 3 * poolwright_interval_seconds + 60
          unless on (job, instance) poolwright_role{role="standby"} == 1
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} has not seen its cluster lately"
          description: No worker is started, stopped or replaced. poolwright status shows the cause.

      - alert: PoolwrightNoLeader
        expr: absent(poolwright_role{job="poolwright", role!="standby"} == 1)
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: No Poolwright daemon leads
          description: Every daemon is down or a standby. Nothing replaces a worker that ends.

      - alert: PoolwrightPoolInErrorMode
        expr: poolwright_pool_error_mode == 1
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "The workers of {{ $labels.pool }} keep failing"
          description: poolwright explain shows their last error.

      - alert: PoolwrightTasksFailing
        expr: poolwright_pool_limit{limit="failing-tasks"} == 1
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "Most tasks of {{ $labels.pool }} fail"
          description: poolwright explain shows the rate and the last cause.

      - alert: PoolwrightTasksFailed
        expr: poolwright_pool_failed_tasks > min_over_time(poolwright_pool_failed_tasks[1h])
        labels: { severity: warning }
        annotations:
          summary: "Tasks of {{ $labels.pool }} have failed for good in the last hour"
          description: poolwright failed lists them, and can retry them.

      - alert: PoolwrightPoolStarved
        expr: poolwright_pool_starved_seconds > 900 unless on (job, instance, pool) poolwright_pool_paused == 1
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.pool }} has had tasks and no worker for {{ $value | humanizeDuration }}"
          description: poolwright explain says what is in its way.

      - alert: PoolwrightQueueUnknown
        expr: poolwright_pool_queue_up == 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "The queue of {{ $labels.pool }} cannot be read"
          description: The pool is held at its size. poolwright check shows the cause.

      - alert: PoolwrightPoolBlocked
        expr: poolwright_pool_limit{limit=~"excluded|no-node-fits|pill-ignored"} == 1
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.pool }} is blocked: {{ $labels.limit }}"
          description: This does not pass by itself. poolwright explain says what to change.

      - alert: PoolwrightTasksWaitTooLong
        # A pool without a target is allowed six hours.
        expr: poolwright_pool_oldest_wait_seconds > (poolwright_pool_max_wait_seconds or poolwright_pool_oldest_wait_seconds * 0 + 6 * 3600)
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "The oldest task of {{ $labels.pool }} has waited {{ $value | humanizeDuration }}"
          description: poolwright explain says why, and what would shorten the wait.

      - alert: PoolwrightRollHalted
        expr: poolwright_pool_roll_halted == 1
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "The roll of {{ $labels.pool }} is halted"
          description: The old workers go on. poolwright explain shows the cause; mend or revert the release.

      - alert: PoolwrightTasksCutShort
        expr: sum by (job, pool) (increase(poolwright_workers_killed_total{cause=~"force-kill|max-duration"}[1h])) > 0
        labels: { severity: info }
        annotations:
          summary: "Busy workers of {{ $labels.pool }} were killed in the last hour"
          description: Their tasks start over. poolwright replay --list shows each reason.
