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

      # increase() misses what a projector counted before its first scrape, so all that a young process
      # has counted is taken too. Every part looks back, as the projector that counted may be gone.
      - record: keyspace:vessel_events:increase1h
        expr: |
          sum by (namespace, job, keyspace, type) (
            max without (young) (
              increase(projector_events_total[1h])
              or label_replace(
                last_over_time(projector_events_total[1h])
                and on (namespace, job, instance) time() - last_over_time(process_start_time_seconds[1h]) < 3600,
                "young", "true", "", ""
              )
            )
            * on (namespace, job, instance) group_left (keyspace)
            topk by (namespace, job, instance) (1, last_over_time(projector_info[1h]))
          )

      # The greatest size in that hour, which is the size before a mass deletion.
      - record: keyspace:vessels:max1h
        expr: |
          max by (namespace, job, keyspace) (
            max_over_time(projector_vessels[1h])
            * on (namespace, job, instance) group_left (keyspace)
            topk by (namespace, job, instance) (1, last_over_time(projector_info[1h]))
          )

      # The fixed number spares a small fleet. It decides alone while the fleet's size is not known.
      - alert: ProjectorMassDeletion
        expr: |
          keyspace:vessel_events:increase1h{type="deletion"} > 50
          unless keyspace:vessel_events:increase1h <= ignoring (type) group_left () 0.05 * keyspace:vessels:max1h
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: The last hour's deletions are over 5% of the fleet.
          description: Find the source with "projector history --since 2h --type deleted", and take its events back with "projector undo".

      # The share is lower, because no undo takes back what a center has seen.
      - alert: ProjectorMassReveal
        expr: |
          keyspace:vessel_events:increase1h{type="reveal"} > 20
          unless keyspace:vessel_events:increase1h <= ignoring (type) group_left () 0.005 * keyspace:vessels:max1h
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: The last hour's reveals are over 0.5% of the fleet.
          description: Find the source with "projector history --since 2h --type visibility_changed", and take its events back with "projector undo".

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

  # These are silent where serve has not run for a day.
  - name: vessel-projector-serve
    rules:
      - alert: ProjectorServeDown
        expr: |
          count by (namespace, job) (last_over_time(projector_http_ready[1d]))
          unless on (namespace, job) projector_http_ready == 1
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: No server of the HTTP reads is ready.
          description: Read a server's /readyz, or the last pod's log.

      - alert: ProjectorServeErrors
        expr: |
          sum by (namespace, job) (rate(projector_http_requests_total{route!~"livez|readyz|metrics",code=~"5.."}[5m]))
          > 0.05 * sum by (namespace, job) (rate(projector_http_requests_total{route!~"livez|readyz|metrics"}[5m]))
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: Over 5% of the HTTP reads fail.
          description: Run "projector status". A server answers 503 while Cassandra is away, or when it is at a limit.
