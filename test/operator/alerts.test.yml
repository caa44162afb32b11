rule_files: [../../config/prometheus/alerts.yml]
tests:
  - name: a leader that stops iterating is stale, and its standby is not
    interval: 1m
    input_series:
      - { series: 'poolwright_last_iteration_timestamp_seconds{job="poolwright",instance="a"}', values: 0+60x5 300x9 }
      - { series: 'poolwright_last_iteration_timestamp_seconds{job="poolwright",instance="b"}', values: 0x15 }
      - { series: 'poolwright_interval_seconds{job="poolwright",instance="a"}', values: 5x15 }
      - { series: 'poolwright_interval_seconds{job="poolwright",instance="b"}', values: 5x15 }
      - { series: 'poolwright_role{job="poolwright",instance="a",role="leader"}', values: 1x10 0x5 }
      - { series: 'poolwright_role{job="poolwright",instance="a",role="standby"}', values: 0x10 1x5 }
      - { series: 'poolwright_role{job="poolwright",instance="b",role="standby"}', values: 1x15 }
    promql_expr_test:
      - { eval_time: 5m, expr: ALERTS, exp_samples: [] }
      - eval_time: 9m
        expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        exp_samples: [{ labels: '{alertname="PoolwrightIterationStale",instance="a"}', value: 1 }]
      - eval_time: 14m
        expr: count by (alertname) (ALERTS{alertstate="firing"})
        exp_samples: [{ labels: '{alertname="PoolwrightNoLeader"}', value: 1 }]

  - name: a pool's first forced kill is noticed, and a paused pool is not starved
    interval: 1m
    input_series:
      - { series: 'poolwright_role{job="poolwright",role="leader"}', values: 1x5 }
      - { series: 'poolwright_workers_killed_total{pool="ct",cause="force-kill"}', values: 0 0 1x3 }
      - { series: 'poolwright_workers_killed_total{pool="ocr",cause="not-started"}', values: 0 0 1x3 }
      - { series: 'poolwright_pool_starved_seconds{pool="big"}', values: 1000x5 }
      - { series: 'poolwright_pool_starved_seconds{pool="held"}', values: 1000x5 }
      - { series: 'poolwright_pool_paused{pool="held"}', values: 1x5 }
    promql_expr_test:
      - eval_time: 4m
        expr: count by (alertname, pool) (ALERTS{alertstate="firing"})
        exp_samples:
          - { labels: '{alertname="PoolwrightTasksCutShort",pool="ct"}', value: 1 }
          - { labels: '{alertname="PoolwrightPoolStarved",pool="big"}', value: 1 }

  - name: failing tasks are noticed, and failures of long ago are not
    interval: 1m
    input_series:
      - { series: 'poolwright_role{job="poolwright",role="leader"}', values: 1x5 }
      - { series: 'poolwright_pool_limit{pool="ct",limit="failing-tasks"}', values: 1x5 }
      - { series: 'poolwright_pool_failed_tasks{pool="ocr"}', values: 3 3 4x3 }
      - { series: 'poolwright_pool_failed_tasks{pool="old"}', values: 9x5 }
    promql_expr_test:
      - eval_time: 4m
        expr: count by (alertname, pool) (ALERTS{alertstate="firing"})
        exp_samples:
          - { labels: '{alertname="PoolwrightTasksFailing",pool="ct"}', value: 1 }
          - { labels: '{alertname="PoolwrightTasksFailed",pool="ocr"}', value: 1 }
  - name: a task is late by its pool's target, or by six hours without one
    interval: 1m
    input_series:
      - { series: 'poolwright_pool_oldest_wait_seconds{job="p",pool="late"}', values: 30x10 }
      - { series: 'poolwright_pool_max_wait_seconds{job="p",pool="late"}', values: 10x10 }
      - { series: 'poolwright_pool_oldest_wait_seconds{job="p",pool="prompt"}', values: 5x10 }
      - { series: 'poolwright_pool_max_wait_seconds{job="p",pool="prompt"}', values: 10x10 }
      - { series: 'poolwright_pool_oldest_wait_seconds{job="p",pool="batch"}', values: 3600x10 }
      - { series: 'poolwright_pool_oldest_wait_seconds{job="p",pool="stuck"}', values: 30000x10 }
    promql_expr_test:
      - eval_time: 8m
        expr: count by (pool) (ALERTS{alertstate="firing",alertname="PoolwrightTasksWaitTooLong"})
        exp_samples:
          - { labels: '{pool="late"}', value: 1 }
          - { labels: '{pool="stuck"}', value: 1 }
