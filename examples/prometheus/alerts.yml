# alerts_test.yml shows each of these firing.
groups:
  - name: hookspin
    rules:
      - alert: HookspinIsDown
        expr: up{job="hookspin"} == 0
        for: 2m
        annotations:
          summary: The component does not answer, or refuses the key.
      - alert: HookspinIsFailing
        expr: hookspin_fault == 1
        for: 1m
        annotations:
          summary: Runs cannot work. `hookspin status` gives the fix.
      - alert: HookspinIsNotWoken
        expr: time() - hookspin_last_run_timestamp_seconds > 180
        annotations:
          summary: Nothing has started a run for three minutes.
      - alert: HookspinIsBehind
        expr: hookspin_oldest_due_age_seconds > 300
        annotations:
          summary: A delivery has been due for five minutes.
      # Retries and pauses count as slow too, so a few slow deliveries are normal.
      - alert: HookspinIsSlow
        expr: histogram_quantile(0.5, rate(hookspin_delivery_duration_seconds_bucket[10m])) > 60
        for: 15m
        annotations:
          summary: Most deliveries take over a minute from publishing.
      # The other categories are mostly the receivers' doing.
      - alert: HookspinFailsAttempts
        expr: increase(hookspin_attempt_failures_total{category=~"missing_configuration|interrupted"}[15m]) > 0
        annotations:
          summary: Attempts fail on our side. Check the allowlist, the sealing key and Spin's log.
      - alert: HookspinIsNotPruning
        expr: hookspin_prune_lag_seconds > 86400
        annotations:
          summary: History is a day past its retention period.
