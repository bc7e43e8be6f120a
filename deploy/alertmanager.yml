# One message for each owner and kind of alert, so a rate limit that holds a hundred machines is told once.
route:
  receiver: team
  group_by: [owner, alertname]
  group_wait: 10s
  group_interval: 5m
  repeat_interval: 4h
  routes:
    - matchers: ['owner="ci"']
      receiver: ci

receivers:
  - name: team
    webhook_configs:
      - url: https://hooks.example/team
  - name: ci
    webhook_configs:
      - url: https://hooks.example/ci
