groups:
  - name: snell
    rules:
      - alert: SnellDown
        expr: up{job=~"snell(-worker)?"} == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: Snell does not answer scrapes.

      # A target that is found by DNS vanishes when it dies, and has no `up` of 0.
      - alert: SnellGone
        expr: |
          max_over_time(count by (job) (up{job=~"snell(-worker)?"})[1h:1m])
            unless max_over_time(count by (job) (up{job=~"snell(-worker)?"})[1h:1m]) <= count by (job) (up)
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: There are fewer services or workers than within the last hour.

      - alert: SnellAbsent
        expr: absent(up{job="snell"})
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: Prometheus finds no instance of Snell at all.

      - alert: SnellInternalErrors
        expr: sum by (instance) (increase(snell_refusals_total{code="internal"}[10m])) > 0
        labels: {severity: critical}
        annotations:
          summary: Requests or items failed inside Snell. Its log has the cause.

      - alert: SnellBusy
        expr: |
          sum by (instance) (rate(snell_refusals_total{code="busy"}[5m]))
            / sum by (instance) (rate(snell_http_requests_total{route=~"/v1/.*"}[5m])) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Over 5% of calls are refused as busy. Add threads or instances.

      - alert: SnellUnconverged
        expr: |
          sum by (instance) (rate(snell_unconverged_total[15m]))
            / sum by (instance) (rate(snell_pricing_duration_seconds_count[15m])) > 0.2
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Over 20% of prices are wider than asked.

      - alert: SnellItemsUnconverged
        expr: |
          sum by (instance) (rate(snell_batch_items_total{outcome="unconverged"}[15m]))
            / sum by (instance) (rate(snell_batch_items_total[15m])) > 0.2
        labels: {severity: warning}
        annotations:
          summary: Over 20% of the items of batches and jobs are wider than asked.

      - alert: SnellForecastsTooLow
        expr: histogram_quantile(0.5, sum by (instance, le) (rate(snell_cost_ratio_bucket[15m]))) > 2
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Most prices take over twice their predicted time. The cores may be shared or throttled.

      - alert: SnellOverMemoryBudget
        expr: process_resident_memory_bytes > snell_memory_budget_bytes
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Snell holds more memory than its budget.

      - alert: SnellJobStoreDown
        expr: snell_job_store_up == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: The job store is full, unreachable or off. /ready says which.

      - alert: SnellJobsStalled
        expr: snell_job_items_waiting > 0 and changes(snell_job_items_waiting[15m]) == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Jobs make no progress. No worker runs, or one item is very long.

      - alert: SnellJobItemsGivenUp
        expr: snell_job_items_given_up_total > 0 unless snell_job_items_given_up_total == snell_job_items_given_up_total offset 1h
        labels: {severity: warning}
        annotations:
          summary: An item of a job kept killing its process, and ended as an error. The log names it.
