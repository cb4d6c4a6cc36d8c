groups:
  - name: vessel-projector
    rules:
      - alert: ProjectorAbsent
        expr: absent(projector_stalled_seconds)
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: No projector reports metrics.
          description: Run "projector status". A projector that exits logs the cause and the way out.

      - alert: ProjectorStuck
        expr: projector_stalled_seconds > 120
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} makes no progress."
          description: Its /readyz names the cause. It resumes by itself once that is mended.

      # Summed, so that a partition's move to another projector does not restart the wait.
      - alert: ProjectorLagging
        expr: sum by (namespace, job) (projector_lag_records) > 10000
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: The tables are {{ $value }} records behind the topic.
          description: If Cassandra has room, add projectors, up to one a partition.

      # Under busy transactional producers the count is seldom zero, but it keeps dropping.
      - alert: ProjectorHeldBack
        expr: |
          max by (namespace, job, partition) (
            projector_held_back_records > 0 and resets(projector_held_back_records[5m]) == 0
          )
        for: 20m
        labels: { severity: warning }
        annotations:
          summary: Partition {{ $labels.partition }} waits behind an open transaction.
          description: A producer has neither committed nor aborted. Find it with kafka-transactions.sh.

      # Every projector reports the keyspace's count.
      - alert: ProjectorDeadLetters
        expr: max by (namespace, job) (projector_dead_letters_open) > 0
        labels: { severity: warning }
        annotations:
          summary: "Open dead letters: {{ $value }}."
          description: Run "projector dead-letters list". A refused record may have been meant to hide or delete a vessel.

      # increase() misses what a new projector counted before its first scrape.
      - alert: ProjectorOverruled
        expr: |
          count by (namespace, job, event) (
            increase(projector_overruled_total[1h]) > 0
            or (projector_overruled_total > 0 unless projector_overruled_total offset 1h)
          )
        labels: { severity: critical }
        annotations:
          summary: A {{ $labels.event }} was overruled in the last hour, so its vessel still shows.
          description: The projector's log names the vessel and both events. Check both producers' clocks, and publish it again.

      # From kube-state-metrics: the last run is over, and no success came after its start.
      - alert: ProjectorDrift
        expr: |
          kube_cronjob_status_active{cronjob="projector-verify"} == 0
          and kube_cronjob_status_last_schedule_time
          unless kube_cronjob_status_last_successful_time >= kube_cronjob_status_last_schedule_time
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: The nightly verify found drift, or could not finish.
          description: Read the job's log. For drift, run "projector verify --repair".

      - alert: ProjectorUnverified
        expr: time() - kube_cronjob_status_last_schedule_time{cronjob="projector-verify"} > 26 * 3600
        labels: { severity: warning }
        annotations:
          summary: The nightly verify has not started for over a day.
          description: Check that its CronJob is not suspended.
