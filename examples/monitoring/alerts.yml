# Alerts on the engine's totals, which count every group. The first two need no `for`, because the
# tests behind them already limit false alarms. Fit the spans of the others to your labels' delay.
groups:
  - name: stream_conformal
    rules:
      - alert: ConformalCoverageHarmed
        expr: stream_conformal_harmed == 1
        labels:
          severity: critical
        annotations:
          summary: Coverage of {{ $labels.model }} is below target
          description: Labels are being missed too often. The dashboard says since when and where.

      - alert: ConformalFlagUp
        expr: stream_conformal_broken == 1
        labels:
          severity: warning
        annotations:
          summary: The errors of {{ $labels.model }} have changed
          description: They are no longer exchangeable, so coverage is not guaranteed.

      - alert: ConformalLabelsStopped
        # The second line keeps it quiet until there are 30 minutes to judge by.
        expr: |
          changes(stream_conformal_labels_total[30m]) == 0
          and stream_conformal_labels_total offset 30m
        labels:
          severity: warning
        annotations:
          summary: No label has reached {{ $labels.model }} for 30 minutes
          description: Without labels a change would go unseen.

      - alert: ConformalBacklogGrowing
        # Predictions outrun labels by over a fifth, and by more than a handful.
        expr: |
          delta(stream_conformal_pending_predictions[1h]) > 100
          and deriv(stream_conformal_pending_predictions[1h])
            > 0.2 * rate(stream_conformal_labels_total[1h])
        for: 1h
        labels:
          severity: warning
        annotations:
          summary: Ever more predictions of {{ $labels.model }} are waiting for a label
          description: Check the join on id. Past max_pending, the oldest are dropped.
