global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - bearing-monitor.rules.yml

scrape_configs:
  # The rules find silent daemons by this job name. Add no `node` label: the daemon sets it.
  - job_name: bearing-monitor
    static_configs:
      - targets:
          - 127.0.0.1:9753
