global:
  scrape_interval: 15s

rule_files: [rules.yaml]

scrape_configs:
  - job_name: aspectstream
    static_configs:
      - targets: ["worker:8377"]
