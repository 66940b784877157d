# The instance `well` stays just short of every threshold, and `ill` is just past it.
rule_files: [alerts.yml]

tests:
  - interval: 1m
    input_series:
      - {series: 'up{instance="well", job="snell"}', values: 1x40}
      - {series: 'up{instance="ill", job="snell"}', values: 0x40}
      - {series: 'up{instance="gone", job="snell"}', values: 1x10 stale}
      - {series: 'snell_batch_items_total{instance="well", outcome="unconverged"}', values: 0+15x40}
      - {series: 'snell_batch_items_total{instance="ill", outcome="unconverged"}', values: 0+25x40}
      - {series: 'snell_batch_items_total{instance="well", outcome="priced"}', values: 0+85x40}
      - {series: 'snell_batch_items_total{instance="ill", outcome="priced"}', values: 0+75x40}
      - {series: 'snell_refusals_total{instance="well", code="internal"}', values: 3x40}
      - {series: 'snell_refusals_total{instance="ill", code="internal"}', values: 0+1x40}
      - {series: 'snell_refusals_total{instance="well", code="busy"}', values: 0+4x40}
      - {series: 'snell_refusals_total{instance="ill", code="busy"}', values: 0+6x40}
      - {series: 'snell_http_requests_total{instance="well", route="/v1/price"}', values: 0+100x40}
      - {series: 'snell_http_requests_total{instance="ill", route="/v1/price"}', values: 0+100x40}
      - {series: 'snell_http_requests_total{instance="ill", route="/health"}', values: 0+1000x40}
      - {series: 'snell_unconverged_total{instance="well"}', values: 0+15x40}
      - {series: 'snell_unconverged_total{instance="ill"}', values: 0+25x40}
      - {series: 'snell_pricing_duration_seconds_count{instance="well"}', values: 0+100x40}
      - {series: 'snell_pricing_duration_seconds_count{instance="ill"}', values: 0+100x40}
      - {series: 'snell_cost_ratio_bucket{instance="well", le="2"}', values: 0+60x40}
      - {series: 'snell_cost_ratio_bucket{instance="ill", le="2"}', values: 0+40x40}
      - {series: 'snell_cost_ratio_bucket{instance="well", le="4"}', values: 0+100x40}
      - {series: 'snell_cost_ratio_bucket{instance="ill", le="4"}', values: 0+100x40}
      - {series: 'snell_cost_ratio_bucket{instance="well", le="+Inf"}', values: 0+100x40}
      - {series: 'snell_cost_ratio_bucket{instance="ill", le="+Inf"}', values: 0+100x40}
      - {series: 'process_resident_memory_bytes{instance="well"}', values: 90x40}
      - {series: 'process_resident_memory_bytes{instance="ill"}', values: 110x40}
      - {series: 'snell_memory_budget_bytes{instance="well"}', values: 100x40}
      - {series: 'snell_memory_budget_bytes{instance="ill"}', values: 100x40}
      - {series: 'snell_job_store_up{instance="well"}', values: 1x40}
      - {series: 'snell_job_store_up{instance="ill"}', values: 0x40}
      - {series: 'snell_job_items_waiting{instance="well"}', values: 50-1x40}
      - {series: 'snell_job_items_waiting{instance="ill"}', values: 50x40}
      - {series: 'snell_job_items_given_up_total{instance="well"}', values: 0x40}
      - {series: 'snell_job_items_given_up_total{instance="ill"}', values: 1x40}
    promql_expr_test:
      - expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        eval_time: 35m
        exp_samples:
          - {labels: '{alertname="SnellDown", instance="ill"}', value: 1}
          - {labels: '{alertname="SnellInternalErrors", instance="ill"}', value: 1}
          - {labels: '{alertname="SnellGone"}', value: 1}
          - {labels: '{alertname="SnellItemsUnconverged", instance="ill"}', value: 1}
          - {labels: '{alertname="SnellBusy", instance="ill"}', value: 1}
          - {labels: '{alertname="SnellUnconverged", instance="ill"}', value: 1}
          - {labels: '{alertname="SnellForecastsTooLow", instance="ill"}', value: 1}
          - {labels: '{alertname="SnellOverMemoryBudget", instance="ill"}', value: 1}
          - {labels: '{alertname="SnellJobStoreDown", instance="ill"}', value: 1}
          - {labels: '{alertname="SnellJobsStalled", instance="ill"}', value: 1}
          - {labels: '{alertname="SnellJobItemsGivenUp", instance="ill"}', value: 1}

  # Every service and every worker vanishes.
  - interval: 1m
    input_series:
      - {series: 'up{instance="a", job="snell"}', values: 1x10 stale}
      - {series: 'up{instance="b", job="snell-worker"}', values: 1x10 stale}
    promql_expr_test:
      - expr: count by (alertname, job) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="SnellAbsent", job="snell"}', value: 1}
          - {labels: '{alertname="SnellGone", job="snell"}', value: 1}
          - {labels: '{alertname="SnellGone", job="snell-worker"}', value: 1}
