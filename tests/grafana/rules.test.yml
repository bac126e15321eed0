rule_files: [../../grafana/prometheus/bearing-monitor.rules.yml]
evaluation_interval: 1m

tests:
  - name: a finding fires at once, on its own node, across a restart, until it clears
    interval: 1m
    input_series:
      - {series: 'bearing_monitor_asset_state{node="a",asset="p",state="alarm"}', values: 0 1 1 stale _x5 1 0}
      - {series: 'bearing_monitor_asset_state{node="b",asset="p",state="alarm"}', values: 0x10}
      - {series: 'bearing_monitor_asset_state{node="b",asset="p",state="warning"}', values: 1x10}
    alert_rule_test:
      - {eval_time: 0m, alertname: BearingAlarm}
      - eval_time: 1m
        alertname: BearingAlarm
        exp_alerts: &alarm
          - exp_labels: {node: a, asset: p, state: alarm, severity: critical}
            exp_annotations: {summary: p on a is in alarm.}
      - {eval_time: 8m, alertname: BearingAlarm, exp_alerts: *alarm}
      - {eval_time: 10m, alertname: BearingAlarm}
      - eval_time: 1m
        alertname: BearingWarning
        exp_alerts:
          - exp_labels: {node: b, asset: p, state: warning, severity: warning}
            exp_annotations: {summary: p on b is in warning.}

  - name: stage 4 fires at once, and fast growth only beside a rise
    interval: 1m
    input_series:
      - {series: 'bearing_monitor_asset_stage{node="a",asset="p"}', values: 3 4}
      - {series: 'bearing_monitor_growth_db_per_day{node="a",asset="p"}', values: 4x70}
      - {series: 'bearing_monitor_rise_db{node="a",asset="p"}', values: 8x70}
      - {series: 'bearing_monitor_growth_db_per_day{node="b",asset="p"}', values: 4x70}
      - {series: 'bearing_monitor_rise_db{node="b",asset="p"}', values: 4x70}
    alert_rule_test:
      - {eval_time: 0m, alertname: BearingUrgent}
      - eval_time: 1m
        alertname: BearingUrgent
        exp_alerts:
          - exp_labels: {node: a, asset: p, severity: critical}
            exp_annotations: {summary: p on a is at stage 4. Go to the machine now.}
      - eval_time: 65m
        alertname: BearingGrowingFast
        exp_alerts:
          - exp_labels: {node: a, asset: p, severity: warning}
            exp_annotations: {summary: "The sound of p on a has risen, and gains 3 dB or more a day."}

  - name: a failed sensor fires, and a replugged one does not
    interval: 1m
    input_series:
      - {series: 'bearing_monitor_sensor_up{node="a",asset="p",sensor="thermal"}', values: 0x10}
      - {series: 'bearing_monitor_sensor_up{node="b",asset="p",sensor="thermal"}', values: 0 0 0 1 0 0 0 0}
    alert_rule_test:
      - eval_time: 6m
        alertname: BearingSensorFailed
        exp_alerts:
          - exp_labels: {node: a, asset: p, sensor: thermal, severity: warning}
            exp_annotations: {summary: The thermal sensor of p on a gives no valid data.}

  - name: a dead or crashing daemon fires, and a restarted one does not
    interval: 1m
    input_series:
      - {series: 'up{job="bearing-monitor",instance="dead"}', values: 1 1 1 0x9}
      - {series: 'up{job="bearing-monitor",instance="crashing"}', values: 1 0 0 1 0 0 1 0 0 1 0}
      - {series: 'up{job="bearing-monitor",instance="restarted"}', values: 1x7 0 1 1}
      - {series: 'up{job="other",instance="dead"}', values: 0x10}
    alert_rule_test:
      - {eval_time: 10m, alertname: BearingMonitorNotScraped}
      - eval_time: 9m
        alertname: BearingMonitorDown
        exp_alerts:
          - exp_labels: {job: bearing-monitor, instance: dead, severity: critical}
            exp_annotations: {summary: "The daemon at dead does not answer, so its machines are unwatched."}
          - exp_labels: {job: bearing-monitor, instance: crashing, severity: critical}
            exp_annotations: {summary: "The daemon at crashing does not answer, so its machines are unwatched."}

  - name: a job under another name is noticed
    interval: 1m
    input_series:
      - {series: 'up{job="bearings"}', values: 1x10}
    alert_rule_test:
      - eval_time: 6m
        alertname: BearingMonitorNotScraped
        exp_alerts:
          - exp_labels: {job: bearing-monitor, severity: critical}
            exp_annotations: {summary: Prometheus has no target in the job bearing-monitor.}

  - name: an outbox that does not drain fires, and one that drains does not
    interval: 1m
    input_series:
      - {series: 'bearing_monitor_outbox_alerts{node="a"}', values: 0 1 1 1 2 2 3}
      - {series: 'bearing_monitor_outbox_alerts{node="b"}', values: 0 4 9 0 0 1 1}
    alert_rule_test:
      - eval_time: 6m
        alertname: BearingMonitorOutboxGrowing
        exp_alerts:
          - exp_labels: {node: a, severity: critical}
            exp_annotations: {summary: a holds 3 alerts that the broker has not accepted.}

  - name: lasting trouble in the daemon fires, and one burst of drops does not
    interval: 1m
    input_series:
      - {series: 'bearing_monitor_problem{node="a",part="storage"}', values: 1x20}
      - {series: 'bearing_monitor_problem{node="a",part="broker"}', values: 0x20}
      - {series: 'bearing_monitor_dropped_total{node="a",queue="windows"}', values: 0+5x20}
      - {series: 'bearing_monitor_dropped_total{node="b",queue="windows"}', values: 0 50x20}
    alert_rule_test:
      - eval_time: 18m
        alertname: BearingMonitorProblem
        exp_alerts:
          - exp_labels: {node: a, part: storage, severity: warning}
            exp_annotations: {summary: a has a storage problem. Run bearing-monitor status there.}
      - eval_time: 18m
        alertname: BearingMonitorOverloaded
        exp_alerts:
          - exp_labels: {node: a, queue: windows, severity: warning}
            exp_annotations: {summary: "a keeps dropping windows. Raise hop_s or period_s, or add a box."}
