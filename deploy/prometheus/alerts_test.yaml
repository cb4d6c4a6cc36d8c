# promtool test rules deploy/prometheus/alerts_test.yaml
rule_files: [alerts.yaml]
evaluation_interval: 1m
tests:
  - name: a stall, a recovery, then no projector
    interval: 1m
    input_series:
      - { series: 'projector_info{instance="a",keyspace="vessel"}', values: 1x5 stale }
      - { series: 'projector_stalled_seconds{instance="a"}', values: 0 60 120 180 240 0 stale }
    alert_rule_test:
      - { eval_time: 2m, alertname: ProjectorStuck }
      - eval_time: 4m
        alertname: ProjectorStuck
        exp_alerts:
          - exp_labels: { severity: critical, keyspace: vessel, instance: a }
            exp_annotations:
              summary: a makes no progress.
              description: Its /readyz names the cause. It resumes by itself once that is mended.
      - { eval_time: 5m, alertname: ProjectorStuck }
      - { eval_time: 10m, alertname: ProjectorAbsent }
      - eval_time: 11m
        alertname: ProjectorAbsent
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations:
              summary: No projector reports metrics.
              description: &absent Run "projector status". A projector that exits logs the cause and the way out.

  - name: a rebuild's projector does not hide the loss of the live one
    interval: 1m
    input_series:
      - { series: 'projector_info{instance="a",keyspace="vessel"}', values: 1x5 stale }
      - { series: 'projector_switched{instance="a"}', values: 0x5 stale }
      - { series: 'projector_info{instance="b",keyspace="vessel_2"}', values: 1x1500 }
      - { series: 'projector_switched{instance="b"}', values: 0x1500 }
    alert_rule_test:
      - { eval_time: 10m, alertname: ProjectorAbsent }
      - eval_time: 11m
        alertname: ProjectorAbsent
        exp_alerts:
          - exp_labels: { severity: critical, keyspace: vessel }
            exp_annotations: { summary: No projector reports metrics for keyspace vessel., description: *absent }
      - { eval_time: 25h, alertname: ProjectorAbsent }

  - name: after a switch the old projectors may go, and the new ones may not
    interval: 1m
    input_series:
      - { series: 'projector_info{instance="a",keyspace="vessel"}', values: 1x5 stale }
      - { series: 'projector_switched{instance="a"}', values: 0x2 1x2 stale }
      - { series: 'projector_info{instance="b",keyspace="vessel_2"}', values: 1x20 stale }
      - { series: 'projector_switched{instance="b"}', values: 0x20 stale }
    alert_rule_test:
      - { eval_time: 20m, alertname: ProjectorAbsent }
      - eval_time: 30m
        alertname: ProjectorAbsent
        exp_alerts:
          - exp_labels: { severity: critical, keyspace: vessel_2 }
            exp_annotations: { summary: No projector reports metrics for keyspace vessel_2., description: *absent }

  - name: lag adds up over partitions, and outlasts a rebalance
    interval: 1m
    input_series:
      - { series: 'projector_info{instance="a",keyspace="vessel"}', values: 1x20 }
      - { series: 'projector_info{instance="b",keyspace="vessel"}', values: 1x20 }
      - { series: 'projector_info{instance="c",keyspace="vessel_2"}', values: 1x20 }
      - { series: 'projector_lag_records{instance="c",partition="0"}', values: 9000x20 }
      - { series: 'projector_lag_records{instance="a",partition="0"}', values: 6000x20 }
      - { series: 'projector_lag_records{instance="a",partition="1"}', values: 6000x7 stale }
      - { series: 'projector_lag_records{instance="b",partition="1"}', values: _x8 6000x12 }
    alert_rule_test:
      - { eval_time: 14m, alertname: ProjectorLagging }
      - eval_time: 15m
        alertname: ProjectorLagging
        exp_alerts:
          - exp_labels: { severity: warning, keyspace: vessel }
            exp_annotations:
              summary: The tables are 12000 records behind the topic.
              description: If Cassandra has room, add projectors, up to one a partition.

  - name: only a transaction that stays open counts
    interval: 1m
    input_series:
      - { series: 'projector_info{instance="a",keyspace="vessel"}', values: 1x30 }
      - { series: 'projector_held_back_records{instance="a",partition="0"}', values: 3x10 0x20 }
      - { series: 'projector_held_back_records{instance="a",partition="1"}', values: 3x30 }
      - { series: 'projector_held_back_records{instance="a",partition="2"}', values: 3+1x9 2+1x9 1+1x9 }
    alert_rule_test:
      - eval_time: 25m
        alertname: ProjectorHeldBack
        exp_alerts:
          - exp_labels: { severity: warning, keyspace: vessel, partition: "1" }
            exp_annotations:
              summary: Partition 1 waits behind an open transaction.
              description: A producer has neither committed nor aborted. Find it with kafka-transactions.sh.

  - name: one dead letter alerts once, until it is dismissed
    interval: 1m
    input_series:
      - { series: 'projector_info{instance="a",keyspace="vessel"}', values: 1x2 }
      - { series: 'projector_info{instance="b",keyspace="vessel"}', values: 1x2 }
      - { series: 'projector_dead_letters_open{instance="a"}', values: 0 1 0 }
      - { series: 'projector_dead_letters_open{instance="b"}', values: 0 1 0 }
    alert_rule_test:
      - eval_time: 1m
        alertname: ProjectorDeadLetters
        exp_alerts:
          - exp_labels: { severity: warning, keyspace: vessel }
            exp_annotations:
              summary: "Open dead letters: 1."
              description: Run "projector dead-letters list". A refused record may have been meant to hide or delete a vessel.
      - { eval_time: 2m, alertname: ProjectorDeadLetters }

  - name: an overruled event alerts for an hour, also if it came before the first scrape
    interval: 1m
    input_series:
      - { series: 'projector_info{instance="a",keyspace="vessel"}', values: 1x210 }
      - { series: 'projector_info{instance="b",keyspace="vessel"}', values: _x140 1x70 }
      - { series: 'projector_overruled_total{instance="a",event="hide"}', values: 0x69 1x140 }
      - { series: 'projector_overruled_total{instance="a",event="deletion"}', values: 0x210 }
      - { series: 'projector_overruled_total{instance="b",event="deletion"}', values: _x140 1x70 }
    alert_rule_test:
      - { eval_time: 1m, alertname: ProjectorOverruled }
      - { eval_time: 69m, alertname: ProjectorOverruled }
      - eval_time: 70m
        alertname: ProjectorOverruled
        exp_alerts:
          - exp_labels: { severity: critical, keyspace: vessel, event: hide }
            exp_annotations:
              summary: A hide was overruled in the last hour, so its vessel still shows.
              description: &overruled The projector's log names the vessel and both events. Repeat the change with "projector hide" or "projector delete", and check both producers' clocks.
      - { eval_time: 135m, alertname: ProjectorOverruled }
      - eval_time: 140m
        alertname: ProjectorOverruled
        exp_alerts:
          - exp_labels: { severity: critical, keyspace: vessel, event: deletion }
            exp_annotations:
              summary: A deletion was overruled in the last hour, so its vessel still shows.
              description: *overruled
      - { eval_time: 205m, alertname: ProjectorOverruled }

  - name: a failed verify alerts, also if none ever passed
    interval: 1m
    input_series:
      - { series: 'kube_cronjob_status_active{namespace="passed",cronjob="projector-verify"}', values: 0x10 }
      - { series: 'kube_cronjob_status_last_schedule_time{namespace="passed",cronjob="projector-verify"}', values: 100x10 }
      - { series: 'kube_cronjob_status_last_successful_time{namespace="passed",cronjob="projector-verify"}', values: 110x10 }
      - { series: 'kube_cronjob_status_active{namespace="running",cronjob="projector-verify"}', values: 1x10 }
      - { series: 'kube_cronjob_status_last_schedule_time{namespace="running",cronjob="projector-verify"}', values: 100x10 }
      - { series: 'kube_cronjob_status_active{namespace="new",cronjob="projector-verify"}', values: 0x10 }
      - { series: 'kube_cronjob_status_active{namespace="failed",cronjob="projector-verify"}', values: 0x10 }
      - { series: 'kube_cronjob_status_last_schedule_time{namespace="failed",cronjob="projector-verify"}', values: 100x10 }
      - { series: 'kube_cronjob_status_last_successful_time{namespace="failed",cronjob="projector-verify"}', values: 10x10 }
      - { series: 'kube_cronjob_status_active{namespace="never",cronjob="projector-verify"}', values: 0x10 }
      - { series: 'kube_cronjob_status_last_schedule_time{namespace="never",cronjob="projector-verify"}', values: 100x10 }
    alert_rule_test:
      - eval_time: 10m
        alertname: ProjectorDrift
        exp_alerts:
          - exp_labels: { severity: critical, namespace: failed, cronjob: projector-verify }
            exp_annotations: &drift
              summary: The nightly verify found drift, or could not finish.
              description: Read the job's log. For drift, run "projector verify --repair".
          - exp_labels: { severity: critical, namespace: never, cronjob: projector-verify }
            exp_annotations: *drift

  - name: a verify that no longer starts
    interval: 1m
    input_series:
      - { series: 'kube_cronjob_status_last_schedule_time{cronjob="projector-verify"}', values: 0x1700 }
    alert_rule_test:
      - { eval_time: 25h, alertname: ProjectorUnverified }
      - eval_time: 27h
        alertname: ProjectorUnverified
        exp_alerts:
          - exp_labels: { severity: warning, cronjob: projector-verify }
            exp_annotations: &unverified
              summary: The nightly verify is missing, or has not started for over a day.
              description: Check that its CronJob exists and is not suspended.

  - name: a verify that was deleted, or never started
    interval: 1m
    input_series:
      - { series: 'projector_info{namespace="deleted"}', values: 1x1700 }
      - { series: 'kube_pod_info{namespace="deleted"}', values: 1x1700 }
      - { series: 'projector_info{namespace="never"}', values: 1x1700 }
      - { series: 'kube_pod_info{namespace="never"}', values: 1x1700 }
      - { series: 'kube_cronjob_created{namespace="never",cronjob="projector-verify"}', values: 0x1700 }
      - { series: 'kube_cronjob_created{namespace="well",cronjob="projector-verify"}', values: 0x1700 }
      - { series: 'kube_cronjob_status_last_schedule_time{namespace="well",cronjob="projector-verify"}', values: 0+60x1700 }
      - { series: 'projector_info{job="not-on-kubernetes"}', values: 1x1700 }
    alert_rule_test:
      - eval_time: 20m
        alertname: ProjectorUnverified
        exp_alerts:
          - { exp_labels: { severity: warning, namespace: deleted }, exp_annotations: *unverified }
      - eval_time: 27h
        alertname: ProjectorUnverified
        exp_alerts:
          - { exp_labels: { severity: warning, namespace: deleted }, exp_annotations: *unverified }
          - { exp_labels: { severity: warning, namespace: never, cronjob: projector-verify }, exp_annotations: *unverified }

  - name: 9,900 deletions and 100 reveals among 12,000, over two projectors
    interval: 1m
    input_series:
      - { series: 'projector_info{instance="a",keyspace="vessel"}', values: 1x200 }
      - { series: 'process_start_time_seconds{instance="a"}', values: 0x200 }
      - { series: 'projector_vessels{instance="a"}', values: 12000x92 2100x107 }
      - { series: 'projector_events_total{instance="a",type="deletion"}', values: 700x89 5650x110 }
      - { series: 'projector_events_total{instance="a",type="reveal"}', values: 70x89 120x110 }
      - { series: 'projector_info{instance="b",keyspace="vessel"}', values: 1x200 }
      - { series: 'process_start_time_seconds{instance="b"}', values: 0x200 }
      - { series: 'projector_vessels{instance="b"}', values: 12300x94 2000x105 }
      - { series: 'projector_events_total{instance="b",type="deletion"}', values: 0x89 4950x110 }
      - { series: 'projector_events_total{instance="b",type="reveal"}', values: 0x89 50x110 }
    alert_rule_test:
      - { eval_time: 89m, alertname: ProjectorMassDeletion }
      - { eval_time: 89m, alertname: ProjectorMassReveal }
      - eval_time: 91m
        alertname: ProjectorMassDeletion
        exp_alerts:
          - exp_labels: { severity: critical, keyspace: vessel, type: deletion }
            exp_annotations:
              summary: The last hour's deletions are over 5% of the fleet.
              description: &deletions Find the source with "projector history --since 2h --type deleted", and take its events back with "projector undo".
      - eval_time: 91m
        alertname: ProjectorMassReveal
        exp_alerts:
          - exp_labels: { severity: critical, keyspace: vessel, type: reveal }
            exp_annotations:
              summary: The last hour's reveals are over 0.5% of the fleet.
              description: &reveals Find the source with "projector history --since 2h --type visibility_changed", and take its events back with "projector undo".
      - { eval_time: 151m, alertname: ProjectorMassDeletion }
      - { eval_time: 151m, alertname: ProjectorMassReveal }

  - name: the same before the first scrape of a projector, which then dies
    interval: 1m
    input_series:
      - { series: 'projector_info{instance="a",keyspace="vessel"}', values: 1x3 stale }
      - { series: 'process_start_time_seconds{instance="a"}', values: 0x3 stale }
      - { series: 'projector_vessels{instance="a"}', values: 2100x3 stale }
      - { series: 'projector_events_total{instance="a",type="deletion"}', values: 9900x3 stale }
      - { series: 'projector_events_total{instance="a",type="reveal"}', values: 100x3 stale }
    alert_rule_test:
      - eval_time: 1m
        alertname: ProjectorMassDeletion
        exp_alerts:
          - exp_labels: { severity: critical, keyspace: vessel, type: deletion }
            exp_annotations:
              summary: The last hour's deletions are over 5% of the fleet.
              description: *deletions
      - eval_time: 1m
        alertname: ProjectorMassReveal
        exp_alerts:
          - exp_labels: { severity: critical, keyspace: vessel, type: reveal }
            exp_annotations:
              summary: The last hour's reveals are over 0.5% of the fleet.
              description: *reveals
      - eval_time: 30m
        alertname: ProjectorMassDeletion
        exp_alerts:
          - exp_labels: { severity: critical, keyspace: vessel, type: deletion }
            exp_annotations:
              summary: The last hour's deletions are over 5% of the fleet.
              description: *deletions
      - { eval_time: 65m, alertname: ProjectorMassDeletion }
      - { eval_time: 65m, alertname: ProjectorMassReveal }

  - name: the same at a restart under the same name, so that no counter is seen to fall
    interval: 1m
    input_series:
      - { series: 'projector_info{instance="a",keyspace="vessel"}', values: 1x120 }
      - { series: 'process_start_time_seconds{instance="a"}', values: 0x89 5400x30 }
      - { series: 'projector_vessels{instance="a"}', values: 12000x120 }
      - { series: 'projector_events_total{instance="a",type="deletion"}', values: 9900x120 }
      - { series: 'projector_events_total{instance="a",type="reveal"}', values: 100x120 }
    alert_rule_test:
      - { eval_time: 89m, alertname: ProjectorMassDeletion }
      - { eval_time: 89m, alertname: ProjectorMassReveal }
      - eval_time: 91m
        alertname: ProjectorMassDeletion
        exp_alerts:
          - exp_labels: { severity: critical, keyspace: vessel, type: deletion }
            exp_annotations:
              summary: The last hour's deletions are over 5% of the fleet.
              description: *deletions
      - eval_time: 91m
        alertname: ProjectorMassReveal
        exp_alerts:
          - exp_labels: { severity: critical, keyspace: vessel, type: reveal }
            exp_annotations:
              summary: The last hour's reveals are over 0.5% of the fleet.
              description: *reveals

  - name: a burst counts while the size of the fleet is not known
    interval: 1m
    input_series:
      - { series: 'projector_info{instance="a",keyspace="vessel"}', values: 1x5 }
      - { series: 'process_start_time_seconds{instance="a"}', values: 0x5 }
      - { series: 'projector_events_total{instance="a",type="deletion"}', values: 9900x5 }
      - { series: 'projector_events_total{instance="a",type="reveal"}', values: 3x5 }
    alert_rule_test:
      - eval_time: 1m
        alertname: ProjectorMassDeletion
        exp_alerts:
          - exp_labels: { severity: critical, keyspace: vessel, type: deletion }
            exp_annotations:
              summary: The last hour's deletions are over 5% of the fleet.
              description: *deletions
      - { eval_time: 1m, alertname: ProjectorMassReveal }

  - name: a first import, and then ordinary life with a restart and a gap in the scrapes
    interval: 1m
    input_series:
      - { series: 'projector_info{instance="a",keyspace="vessel"}', values: 1x300 }
      - { series: 'process_start_time_seconds{instance="a"}', values: 0x89 5400x210 }
      - { series: 'projector_vessels{instance="a"}', values: 0x4 12000x295 }
      - { series: 'projector_events_total{instance="a",type="deletion"}', values: 0+2x89 0+2x100 _x70 342+2x38 }
      - { series: 'projector_events_total{instance="a",type="reveal"}', values: 0+0.5x89 0+0.5x100 _x70 86+0.5x38 }
      - { series: 'projector_events_total{instance="a",type="created"}', values: 0 12000x88 0x210 }
      - { series: 'projector_events_total{instance="a",type="hide"}', values: 0 3000x88 0x210 }
    alert_rule_test:
      - { eval_time: 3m, alertname: ProjectorMassDeletion }
      - { eval_time: 3m, alertname: ProjectorMassReveal }
      - { eval_time: 59m, alertname: ProjectorMassDeletion }
      - { eval_time: 59m, alertname: ProjectorMassReveal }
      - { eval_time: 92m, alertname: ProjectorMassDeletion }
      - { eval_time: 92m, alertname: ProjectorMassReveal }
      - { eval_time: 180m, alertname: ProjectorMassDeletion }
      - { eval_time: 180m, alertname: ProjectorMassReveal }
      - { eval_time: 265m, alertname: ProjectorMassDeletion }
      - { eval_time: 265m, alertname: ProjectorMassReveal }

  - name: a small fleet may lose a few vessels, and a large one many
    interval: 1m
    input_series:
      - { series: 'projector_info{instance="a",keyspace="small"}', values: 1x5 }
      - { series: 'process_start_time_seconds{instance="a"}', values: 0x5 }
      - { series: 'projector_vessels{instance="a"}', values: 40x5 }
      - { series: 'projector_events_total{instance="a",type="deletion"}', values: 30x5 }
      - { series: 'projector_events_total{instance="a",type="reveal"}', values: 10x5 }
      - { series: 'projector_info{instance="b",keyspace="vessel"}', values: 1x5 }
      - { series: 'process_start_time_seconds{instance="b"}', values: 0x5 }
      - { series: 'projector_vessels{instance="b"}', values: 1000000x5 }
      - { series: 'projector_events_total{instance="b",type="deletion"}', values: 9900x5 }
      - { series: 'projector_events_total{instance="b",type="reveal"}', values: 100x5 }
    alert_rule_test:
      - { eval_time: 5m, alertname: ProjectorMassDeletion }
      - { eval_time: 5m, alertname: ProjectorMassReveal }

  - name: one server that is not ready, then both, then none at all
    interval: 1m
    input_series:
      - { series: 'projector_http_ready{instance="a"}', values: 0x30 stale }
      - { series: 'projector_http_ready{instance="b"}', values: 1x9 0x20 stale }
    alert_rule_test:
      - { eval_time: 14m, alertname: ProjectorServeDown }
      - eval_time: 15m
        alertname: ProjectorServeDown
        exp_alerts: &down
          - exp_labels: { severity: critical }
            exp_annotations:
              summary: No server of the HTTP reads is ready.
              description: Read a server's /readyz, or the last pod's log.
      - { eval_time: 60m, alertname: ProjectorServeDown, exp_alerts: *down }

  - name: failed reads count, but not probes or a client's mistakes
    interval: 1m
    input_series:
      - { series: 'projector_http_requests_total{route="vessel",code="200"}', values: 0+100x40 }
      - { series: 'projector_http_requests_total{route="vessel",code="404"}', values: 0+100x40 }
      - { series: 'projector_http_requests_total{route="vessel",code="503"}', values: 0+1x20 70+50x19 }
      - { series: 'projector_http_requests_total{route="readyz",code="503"}', values: 0+100x40 }
      - { series: 'projector_http_requests_total{route="livez",code="200"}', values: 0x20 0+5000x19 }
    alert_rule_test:
      - { eval_time: 20m, alertname: ProjectorServeErrors }
      - { eval_time: 20m, alertname: ProjectorServeDown }
      - eval_time: 35m
        alertname: ProjectorServeErrors
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: Over 5% of the HTTP reads fail.
              description: Run "projector status". A server answers 503 while Cassandra is away, or when it is at a limit.
