rule_files: [alerts.yml]
tests:
  - name: all is well, apart from some receivers
    interval: 1m
    input_series:
      - { series: 'up{job="hookspin"}', values: 1+0x30 }
      - { series: hookspin_last_run_timestamp_seconds, values: 0+60x30 }
      - { series: hookspin_oldest_due_age_seconds, values: 2+0x30 }
      - { series: 'hookspin_delivery_duration_seconds_bucket{le="1"}', values: 0+90x30 }
      - { series: 'hookspin_delivery_duration_seconds_bucket{le="300"}', values: 0+95x30 }
      - { series: 'hookspin_delivery_duration_seconds_bucket{le="+Inf"}', values: 0+100x30 }
      - { series: 'hookspin_attempt_failures_total{category="timeout"}', values: 0+10x30 }
      - { series: 'hookspin_attempt_failures_total{category="interrupted"}', values: 7+0x30 }
      - { series: hookspin_prune_lag_seconds, values: 60+0x30 }
    promql_expr_test:
      - { expr: ALERTS, eval_time: 30m, exp_samples: [] }
  - name: everything is wrong
    interval: 1m
    input_series:
      - { series: 'up{job="hookspin"}', values: 0+0x30 }
      - { series: 'hookspin_fault{cause="egress"}', values: 1+0x30 }
      - { series: hookspin_last_run_timestamp_seconds, values: 0+0x30 }
      - { series: hookspin_oldest_due_age_seconds, values: 0+60x30 }
      - { series: 'hookspin_delivery_duration_seconds_bucket{le="1"}', values: 0+10x30 }
      - { series: 'hookspin_delivery_duration_seconds_bucket{le="300"}', values: 0+95x30 }
      - { series: 'hookspin_delivery_duration_seconds_bucket{le="+Inf"}', values: 0+100x30 }
      - { series: 'hookspin_attempt_failures_total{category="interrupted"}', values: 0+1x30 }
      - { series: hookspin_prune_lag_seconds, values: 90000+0x30 }
    promql_expr_test:
      - expr: count(ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples: [{ labels: "{}", value: 7 }]
