groups:
  - name: bearing-monitor
    rules:
      # The daemon has already waited for persistence, so states and stages need no `for`.
      # last_over_time carries a finding across a restart, which would otherwise page twice.
      - alert: BearingAlarm
        expr: last_over_time(bearing_monitor_asset_state{state="alarm"}[15m]) == 1
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.asset }} on {{ $labels.node }} is in alarm."

      - alert: BearingUrgent
        expr: last_over_time(bearing_monitor_asset_stage[15m]) == 4
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.asset }} on {{ $labels.node }} is at stage 4. Go to the machine now."

      - alert: BearingGrowingFast
        expr: >
          last_over_time(bearing_monitor_growth_db_per_day[15m]) >= 3
          and last_over_time(bearing_monitor_rise_db[15m]) >= 6
        for: 1h
        labels:
          severity: warning
        annotations:
          summary: "The sound of {{ $labels.asset }} on {{ $labels.node }} has risen, and gains 3 dB or more a day."

      - alert: BearingWarning
        expr: last_over_time(bearing_monitor_asset_state{state="warning"}[15m]) == 1
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.asset }} on {{ $labels.node }} is in warning."

      - alert: BearingSensorFailed
        expr: bearing_monitor_sensor_up == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "The {{ $labels.sensor }} sensor of {{ $labels.asset }} on {{ $labels.node }} gives no valid data."

      # Averaged, so that a daemon that keeps crashing counts as down.
      - alert: BearingMonitorDown
        expr: avg_over_time(up{job="bearing-monitor"}[5m]) < 0.5
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: "The daemon at {{ $labels.instance }} does not answer, so its machines are unwatched."

      - alert: BearingMonitorNotScraped
        expr: absent(up{job="bearing-monitor"})
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "Prometheus has no target in the job bearing-monitor."

      # One stuck alert is enough: it may be the only one that matters.
      - alert: BearingMonitorOutboxGrowing
        expr: bearing_monitor_outbox_alerts > 0
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.node }} holds {{ $value }} alerts that the broker has not accepted."

      - alert: BearingMonitorProblem
        expr: bearing_monitor_problem == 1
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.node }} has a {{ $labels.part }} problem. Run bearing-monitor status there."

      - alert: BearingMonitorOverloaded
        expr: rate(bearing_monitor_dropped_total{queue=~"windows|frames"}[5m]) > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.node }} keeps dropping {{ $labels.queue }}. Raise hop_s or period_s, or add a box."
