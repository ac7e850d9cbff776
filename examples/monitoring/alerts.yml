# Rules on the engine's totals, which count every group. Page on the first two. They need no `for`,
# because the engine already limits their rate. Fit the spans of the others to your labels' delay.
groups:
  - name: stream_conformal
    rules:
      - alert: ConformalAlert
        expr: stream_conformal_open_alerts > 0
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.model }} has an alert: {{ $labels.kind }}"
          description: The dashboard and the engine's log say what happened, how much and where.

      - alert: ConformalNewAlert
        # An alert that has worsened, or that began and ended between two scrapes.
        expr: |
          increase(stream_conformal_alerts_total[5m]) > 0
          and stream_conformal_alerting == stream_conformal_alerting offset 5m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.model }} has raised another alert"
          description: The dashboard and the engine's log say what happened, how much and where.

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
          description: Check the join on id. Past max_pending, only a sample is kept.
