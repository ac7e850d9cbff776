# For `promtool test rules`: the alerts that take hours to fire.
rule_files: [../../examples/monitoring/alerts.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'stream_conformal_labels_total{model="steady"}', values: 0+50x200}
      - {series: 'stream_conformal_pending_predictions{model="steady"}', values: 0+50x20 1000x180}
      - {series: 'stream_conformal_labels_total{model="restarted"}', values: 9000+50x90 0+50x110}
      - {series: 'stream_conformal_labels_total{model="new"}', values: _x110 0x90}
      - {series: 'stream_conformal_labels_total{model="stopped"}', values: 0+50x60 3000x140}
      - {series: 'stream_conformal_labels_total{model="behind"}', values: 0+50x200}
      - {series: 'stream_conformal_pending_predictions{model="behind"}', values: 0+25x200}
      - {series: 'stream_conformal_alerts_total{model="brief"}', values: 0x118 1x81}
      - {series: 'stream_conformal_alerting{model="brief"}', values: 0x200}
      - {series: 'stream_conformal_alerts_total{model="sick"}', values: 0x118 1x81}
      - {series: 'stream_conformal_alerting{model="sick"}', values: 0x118 1x81}
      - {series: 'stream_conformal_open_alerts{model="sick", kind="errors"}', values: _x119 1x81}
    promql_expr_test:
      - expr: count by (alertname, model) (ALERTS{alertstate="firing"})
        eval_time: 45m
        exp_samples: []
      - expr: count by (alertname, model) (ALERTS{alertstate="firing"})
        eval_time: 2h
        exp_samples:
          - {labels: '{alertname="ConformalNewAlert", model="brief"}', value: 1}
          - {labels: '{alertname="ConformalAlert", model="sick"}', value: 1}
          - {labels: '{alertname="ConformalLabelsStopped", model="stopped"}', value: 1}
          - {labels: '{alertname="ConformalBacklogGrowing", model="behind"}', value: 1}
