apiVersion: 1
providers:
  - name: bearing-monitor
    type: file
    options:
      path: /var/lib/grafana/dashboards/bearing-monitor
