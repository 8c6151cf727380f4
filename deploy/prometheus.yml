global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - alerts.yml

scrape_configs:
  # The alerts and the dashboard go by this name.
  - job_name: waystride
    static_configs:
      - targets: ["127.0.0.1:7452"]
    # If the server has an admin token:
    # authorization:
    #   credentials_file: /etc/prometheus/waystride-token
