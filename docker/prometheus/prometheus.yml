global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: snell
    authorization:
      credentials_file: /run/secrets/snell_api_key
    static_configs:
      - targets: ["snell:8080"]
    # Finds nothing unless the profile `cluster` runs. Without the dot, the key could go to a host in a search domain.
    dns_sd_configs:
      - {names: [cluster.], type: A, port: 8080}

  - job_name: snell-worker
    dns_sd_configs:
      - {names: [worker.], type: A, port: 8080}
