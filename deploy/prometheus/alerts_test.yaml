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
