# promtool test rules rules.test.yml
# Each alert is quiet a minute early, and fires on time for its own series only.
rule_files: [rules.yml]
tests:
  - interval: 1m
    input_series:
      - series: donewatch_oldest_wait_seconds{instance="a", owner="web"}
        values: 0+60x20
    alert_rule_test:
      - { alertname: SessionWaiting, eval_time: 5m, exp_alerts: [] }
      - alertname: SessionWaiting
        eval_time: 6m
        exp_alerts:
          - exp_labels: { instance: a, owner: web }
            exp_annotations:
              summary: A session on a has waited for a person for over 5 minutes
              next_action: Find it with `donewatch status` there, and answer its dialog.

  - interval: 1m
    input_series:
      - series: donewatch_sessions{instance="a", state="failed", reason="billing_error"}
        values: 0 1+0x20
    alert_rule_test:
      - { alertname: SessionFailed, eval_time: 2m, exp_alerts: [] }
      - alertname: SessionFailed
        eval_time: 3m
        exp_alerts:
          - exp_labels: { instance: a, owner: platform, state: failed, reason: billing_error }
            exp_annotations:
              summary: A session on a failed (billing_error)
              next_action: "`donewatch status` there says whether to wait, log in or retry."

  - interval: 1m
    input_series:
      - series: donewatch_sessions{instance="a", owner="web", state="stalled", reason="tool"}
        values: 0 1+0x20
      - series: donewatch_sessions{instance="a", owner="web", state="stalled", reason="background"}
        values: 1+0x20
    alert_rule_test:
      - { alertname: SessionStalled, eval_time: 2m, exp_alerts: [] }
      - alertname: SessionStalled
        eval_time: 3m
        exp_alerts:
          - exp_labels: { instance: a, owner: web, state: stalled, reason: tool }
            exp_annotations:
              summary: A session on a has stalled (tool)
              next_action: Look at the session, then nudge it once. Do not restart it.

  - interval: 1m
    input_series:
      - series: donewatch_verdicts_total{instance="a", owner="web", result="failed"}
        values: 4 4 0 0 1+0x20
      - series: donewatch_verdicts_total{instance="a", owner="web", result="passed"}
        values: 0+1x20
    alert_rule_test:
      - { alertname: ChecksFailed, eval_time: 3m, exp_alerts: [] }
      - alertname: ChecksFailed
        eval_time: 4m
        exp_alerts:
          - exp_labels: { instance: a, owner: web, result: failed }
            exp_annotations:
              summary: Work on a failed its checks
              next_action: Keep the work. `donewatch status` there names the check to fix.

  - interval: 1m
    input_series:
      - series: donewatch_failed_deliveries_total{instance="a", owner="web"}
        values: 0 1 1 1 6+0x20
    alert_rule_test:
      - { alertname: AlertsNotDelivered, eval_time: 3m, exp_alerts: [] }
      - alertname: AlertsNotDelivered
        eval_time: 4m
        exp_alerts:
          - exp_labels: { instance: a, owner: web }
            exp_annotations:
              summary: a cannot send its own alerts
              next_action: "`donewatch status` there names the sink and the cause."

  - interval: 1m
    input_series:
      - series: up{job="donewatch", instance="a", owner="ci", always_on="true"}
        values: 1 0+0x20
      - series: up{job="donewatch", instance="laptop", owner="web"}
        values: 0+0x20
    alert_rule_test:
      - { alertname: WatcherDown, eval_time: 5m, exp_alerts: [] }
      - alertname: WatcherDown
        eval_time: 6m
        exp_alerts:
          - exp_labels: { job: donewatch, instance: a, owner: ci, always_on: "true" }
            exp_annotations:
              summary: The watcher on a does not answer
              next_action: Run `systemctl --user status donewatch` there.
