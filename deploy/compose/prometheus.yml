global:
  # The same as timeInterval in grafana/datasource.yml.
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - rules/rules.yml
  - rules/alerts.yml

scrape_configs:
  - job_name: cgmeter
    static_configs:
      # For each further host, add a target with its own `node` label.
      - targets: ["cgmeter:8080"]
        labels:
          node: local
