# On paper, 10,000 machines are 470,000 series: about 4 GB of memory, and 41 GB of disk for 15 days. One server is enough.
# Scrapes the watchers in machines.yml, and hands the alerts of rules.yml to Alertmanager.
global:
  scrape_interval: 30s
  evaluation_interval: 30s

rule_files: [rules.yml]

alerting:
  alertmanagers:
    - static_configs:
        - targets: ["127.0.0.1:9093"]

scrape_configs:
  - job_name: donewatch
    authorization:
      credentials_file: token
    file_sd_configs:
      - files: [machines.yml]
