# Rules take the keyspace from projector_info, so that a rebuild's projectors are
# never counted with the live ones.
groups:
  - name: vessel-projector
    rules:
      # It fires for a day after the last projector stops, unless the readers were switched to another keyspace.
      - alert: ProjectorAbsent
        expr: |
          (
            last_over_time(min by (namespace, job, keyspace) (
              projector_switched * on (namespace, job, instance) group_left (keyspace) projector_info
            )[1d:1m]) == 0
            unless on (namespace, job, keyspace) projector_info
          )
          or on () absent(projector_info)
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: No projector reports metrics{{ with $labels.keyspace }} for keyspace {{ . }}{{ end }}.
          description: Run "projector status". A projector that exits logs the cause and the way out.

      - alert: ProjectorStuck
        expr: (projector_stalled_seconds > 120) * on (namespace, job, instance) group_left (keyspace) projector_info
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} makes no progress."
          description: Its /readyz names the cause. It resumes by itself once that is mended.

      # Summed, so that a partition's move to another projector does not restart the wait.
      - alert: ProjectorLagging
        expr: |
          sum by (namespace, job, keyspace) (
            projector_lag_records * on (namespace, job, instance) group_left (keyspace) projector_info
          ) > 10000
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: The tables are {{ $value }} records behind the topic.
          description: If Cassandra has room, add projectors, up to one a partition.

      # Under busy transactional producers the count is seldom zero, but it keeps dropping.
      - alert: ProjectorHeldBack
        expr: |
          max by (namespace, job, keyspace, partition) (
            (projector_held_back_records > 0 and resets(projector_held_back_records[5m]) == 0)
            * on (namespace, job, instance) group_left (keyspace) projector_info
          )
        for: 20m
        labels: { severity: warning }
        annotations:
          summary: Partition {{ $labels.partition }} waits behind an open transaction.
          description: A producer has neither committed nor aborted. Find it with kafka-transactions.sh.

      # Every projector reports the keyspace's count.
      - alert: ProjectorDeadLetters
        expr: |
          max by (namespace, job, keyspace) (
            projector_dead_letters_open * on (namespace, job, instance) group_left (keyspace) projector_info
          ) > 0
        labels: { severity: warning }
        annotations:
          summary: "Open dead letters: {{ $value }}."
          description: Run "projector dead-letters list". A refused record may have been meant to hide or delete a vessel.

      # increase() misses what a new projector counted before its first scrape.
      - alert: ProjectorOverruled
        expr: |
          count by (namespace, job, keyspace, event) (
            (
              increase(projector_overruled_total[1h]) > 0
              or (projector_overruled_total > 0 unless projector_overruled_total offset 1h)
            )
            # Looking back, as the projector that counted it may be gone.
            * on (namespace, job, instance) group_left (keyspace)
            topk by (namespace, job, instance) (1, last_over_time(projector_info[1h]))
          )
        labels: { severity: critical }
        annotations:
          summary: A {{ $labels.event }} was overruled in the last hour, so its vessel still shows.
          description: The projector's log names the vessel and both events. Repeat the change with "projector hide" or "projector delete", and check both producers' clocks.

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

      # The second half finds a namespace that has projectors and no such CronJob.
      - alert: ProjectorUnverified
        expr: |
          time() - (
            kube_cronjob_status_last_schedule_time{cronjob="projector-verify"}
            or kube_cronjob_created{cronjob="projector-verify"}
          ) > 26 * 3600
          or (
            count by (namespace) (projector_info)
            and on (namespace) kube_pod_info
            unless on (namespace) kube_cronjob_created{cronjob="projector-verify"}
          )
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: The nightly verify is missing, or has not started for over a day.
          description: Check that its CronJob exists and is not suspended.
