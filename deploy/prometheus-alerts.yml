# Alert rules for `rtpslens watch --metrics`. Name this file under `rule_files`, and call the scrape job `rtpslens`.
groups:
  - name: rtpslens
    rules:
      - alert: RtpslensDown
        expr: up{job="rtpslens"} == 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "The watch on {{ $labels.instance }} does not answer"

      - alert: DdsFaultOpen
        expr: rtpslens_open_findings{severity=~"error|warning"} > 0
        annotations:
          summary: "{{ $labels.rule }} on {{ $labels.instance }}"
          description: "The watch's events say whom it concerns."

      - alert: DdsFaultRecurs
        expr: increase(rtpslens_events_total{rule!="node-joined"}[1h]) > 5
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.rule }} began more than five times in an hour on {{ $labels.instance }}"

      - alert: DdsTopicBroken
        expr: rtpslens_topic_status{status=~"failed|stopped|no match"} == 1
        for: 30s
        labels: {severity: error}
        annotations:
          summary: "{{ $labels.topic }} has the status {{ $labels.status }}"

      - alert: DdsSamplesLost
        expr: rate(rtpslens_topic_lost_samples_total[5m]) > 0.05 * rate(rtpslens_topic_samples_total[5m])
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.topic }} loses more than 5% of its samples"

      # A job that comes and goes is not missed: the node must have run without a break until ten minutes ago.
      - alert: RosNodeGone
        expr: rtpslens_node_alive == 0 and min_over_time(rtpslens_node_alive[20m] offset 10m) == 1
        for: 30s
        labels: {severity: error}
        annotations:
          summary: "{{ $labels.node }} no longer runs"

      - alert: RosCallsFail
        expr: increase(rtpslens_calls_total{outcome=~"unanswered|aborted"}[10m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "Calls of {{ $labels.service }} were {{ $labels.outcome }}"

      - alert: RtpslensDropsFrames
        expr: increase(rtpslens_dropped_frames_total[10m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "The watch on {{ $labels.instance }} cannot keep up, and so may miss faults"

      - alert: RtpslensCannotSave
        expr: increase(rtpslens_save_failures_total[1h]) > 0
        labels: {severity: warning}
        annotations:
          summary: "The watch on {{ $labels.instance }} could not save a capture"
