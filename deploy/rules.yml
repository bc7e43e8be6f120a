# Each alert has an owner, from the `owner` label of its machine, and a next action that is safe.
groups:
  - name: donewatch
    rules:
      - alert: SessionWaiting
        expr: donewatch_oldest_wait_seconds > 300
        labels: &labels
          owner: '{{ or $labels.owner "platform" }}'
        annotations:
          summary: A session on {{ $labels.instance }} has waited for a person for over 5 minutes
          next_action: Find it with `donewatch status` there, and answer its dialog.

      - alert: SessionFailed
        expr: donewatch_sessions{state="failed"} > 0
        for: 2m
        labels: *labels
        annotations:
          summary: A session on {{ $labels.instance }} failed ({{ $labels.reason }})
          next_action: "`donewatch status` there says whether to wait, log in or retry."

      - alert: SessionStalled
        # Background work that goes on and on is most often a dev server.
        expr: donewatch_sessions{state="stalled", reason!="background"} > 0
        for: 2m
        labels: *labels
        annotations:
          summary: A session on {{ $labels.instance }} has stalled ({{ $labels.reason }})
          next_action: Look at the session, then nudge it once. Do not restart it.

      - alert: ChecksFailed
        expr: increase(donewatch_verdicts_total{result="failed"}[15m]) > 0
        labels: *labels
        annotations:
          summary: Work on {{ $labels.instance }} failed its checks
          next_action: Keep the work. `donewatch status` there names the check to fix.

      - alert: AlertsNotDelivered
        expr: increase(donewatch_failed_deliveries_total[15m]) > 3
        labels: *labels
        annotations:
          summary: "{{ $labels.instance }} cannot send its own alerts"
          next_action: "`donewatch status` there names the sink and the cause."

      - alert: WatcherDown
        # Laptops sleep, so only machines that are marked as always on count.
        expr: up{job="donewatch", always_on="true"} == 0
        for: 5m
        labels: *labels
        annotations:
          summary: The watcher on {{ $labels.instance }} does not answer
          next_action: Run `systemctl --user status donewatch` there.
