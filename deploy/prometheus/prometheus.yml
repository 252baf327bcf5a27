# For compose.yaml.
global:
  scrape_interval: 15s
  evaluation_interval: 30s
rule_files: [alerts.yml]
scrape_configs:
  - job_name: likewise
    # Each name resolves to all of that service's replicas.
    dns_sd_configs:
      - type: A
        port: 9420
        names: [gateway, catalog, embedding, search, triplets, training, hierarchy, tagging]
