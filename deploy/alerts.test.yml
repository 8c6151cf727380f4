# For `promtool test rules`. Each alert fires for the server `bad`, and not for `good`.
rule_files: [alerts.yml]
evaluation_interval: 30s
tests:
  - interval: 30s
    input_series:
      - { series: 'up{job="waystride",instance="bad"}', values: 0x40 }
      - { series: 'up{job="waystride",instance="good"}', values: 1x35 0 1x4 }
    alert_rule_test:
      - eval_time: 20m
        alertname: WaystrideDown
        exp_alerts:
          - exp_labels: { severity: page, job: waystride, instance: bad }
            exp_annotations:
              summary: Prometheus cannot scrape the server.
  - interval: 30s
    input_series:
      - { series: 'waystride_stalled_scenes{job="waystride",instance="bad"}', values: 1x40 }
      - { series: 'waystride_stalled_scenes{job="waystride",instance="good"}', values: 0x39 1 }
    alert_rule_test:
      - eval_time: 20m
        alertname: WaystrideSceneStalled
        exp_alerts:
          - exp_labels: { severity: page, job: waystride, instance: bad }
            exp_annotations:
              summary: A scene is not ticking. /readyz names it.
  - interval: 30s
    input_series:
      - { series: 'waystride_scene_restarts_total{job="waystride",instance="bad",scene="field"}', values: 0x30 1x10 }
      - { series: 'waystride_scene_restarts_total{job="waystride",instance="good",scene="field"}', values: 3x40 }
    alert_rule_test:
      - eval_time: 20m
        alertname: WaystrideSceneRestarted
        exp_alerts:
          - exp_labels: { severity: page, job: waystride, instance: bad, scene: field }
            exp_annotations:
              summary: The scene panicked, and has lost whatever was not stored or in a snapshot.
  - interval: 30s
    input_series:
      - { series: 'waystride_store_failing{job="waystride",instance="bad"}', values: 1x40 }
      - { series: 'waystride_store_failing{job="waystride",instance="good"}', values: 1x20 0x20 }
    alert_rule_test:
      - eval_time: 20m
        alertname: WaystrideStoreFailing
        exp_alerts:
          - exp_labels: { severity: page, job: waystride, instance: bad }
            exp_annotations:
              summary: The store cannot be written, and changes to stored things are refused.
  - interval: 30s
    input_series:
      - { series: 'waystride_tick_overruns_total{job="waystride",instance="bad",scene="field"}', values: 0+60x40 }
      - { series: 'waystride_tick_seconds_count{job="waystride",instance="bad",scene="field"}', values: 0+600x40 }
      - { series: 'waystride_tick_overruns_total{job="waystride",instance="good",scene="field"}', values: 0+6x40 }
      - { series: 'waystride_tick_seconds_count{job="waystride",instance="good",scene="field"}', values: 0+600x40 }
    alert_rule_test:
      - eval_time: 20m
        alertname: WaystrideTicksLate
        exp_alerts:
          - exp_labels: { severity: page, job: waystride, instance: bad, scene: field }
            exp_annotations:
              summary: Over a twentieth of the scene's ticks are late.
  - interval: 30s
    input_series:
      - { series: 'waystride_paced_ticks_total{job="waystride",instance="bad",scene="field"}', values: 0+600x40 }
      - { series: 'waystride_tick_seconds_count{job="waystride",instance="bad",scene="field"}', values: 0+600x40 }
      - { series: 'waystride_paced_ticks_total{job="waystride",instance="good",scene="field"}', values: 0+100x40 }
      - { series: 'waystride_tick_seconds_count{job="waystride",instance="good",scene="field"}', values: 0+600x40 }
    alert_rule_test:
      - eval_time: 20m
        alertname: WaystrideScenePacing
        exp_alerts:
          - exp_labels: { severity: ticket, job: waystride, instance: bad, scene: field }
            exp_annotations:
              summary: The scene is holding far news back to keep up.
  - interval: 30s
    input_series:
      - { series: 'waystride_corrections_total{job="waystride",instance="bad",scene="field",reason="too_fast"}', values: 0+100x40 }
      - { series: 'waystride_players{job="waystride",instance="bad",scene="field"}', values: 1000x40 }
      - { series: 'waystride_corrections_total{job="waystride",instance="good",scene="field",reason="too_fast"}', values: 0+2x40 }
      - { series: 'waystride_corrections_total{job="waystride",instance="good",scene="field",reason="occupied"}', values: 0+900x40 }
      - { series: 'waystride_players{job="waystride",instance="good",scene="field"}', values: 1x40 }
    alert_rule_test:
      - eval_time: 20m
        alertname: WaystrideManyCorrections
        exp_alerts:
          - exp_labels: { severity: ticket, job: waystride, instance: bad, scene: field }
            exp_annotations:
              summary: Players are corrected more than six times an hour each.
  - interval: 30s
    input_series:
      - { series: 'waystride_connections{job="waystride",instance="bad"}', values: 95x40 }
      - { series: 'waystride_max_connections{job="waystride",instance="bad"}', values: 100x40 }
      - { series: 'waystride_connections{job="waystride",instance="good"}', values: 80x40 }
      - { series: 'waystride_max_connections{job="waystride",instance="good"}', values: 100x40 }
    alert_rule_test:
      - eval_time: 20m
        alertname: WaystrideNearlyFull
        exp_alerts:
          - exp_labels: { severity: ticket, job: waystride, instance: bad }
            exp_annotations:
              summary: Nine tenths of the connections are taken.
  - interval: 30s
    input_series:
      - { series: 'waystride_limit_hits_total{job="waystride",instance="bad",limit="max_players"}', values: 0+3x40 }
      - { series: 'waystride_limit_hits_total{job="waystride",instance="good",limit="max_players"}', values: 7x40 }
      - { series: 'waystride_limit_hits_total{job="waystride",instance="good",limit="idle_timeout"}', values: 0+50x40 }
    alert_rule_test:
      - eval_time: 20m
        alertname: WaystrideOutOfRoom
        exp_alerts:
          - exp_labels: { severity: page, job: waystride, instance: bad, limit: max_players }
            exp_annotations:
              summary: Players, units or instances are being refused for want of room.
  - interval: 30s
    input_series:
      - { series: 'waystride_closed_total{job="waystride",instance="bad",reason="flooding"}', values: 0+100x40 }
      - { series: 'waystride_connections{job="waystride",instance="bad"}', values: 2000x40 }
      - { series: 'waystride_closed_total{job="waystride",instance="good",reason="flooding"}', values: 0+10x40 }
      - { series: 'waystride_closed_total{job="waystride",instance="good",reason="kicked"}', values: 0+900x40 }
      - { series: 'waystride_connections{job="waystride",instance="good"}', values: 3x40 }
    alert_rule_test:
      - eval_time: 20m
        alertname: WaystrideManyDropped
        exp_alerts:
          - exp_labels: { severity: ticket, job: waystride, instance: bad, reason: flooding }
            exp_annotations:
              summary: A twentieth of the connections are closed for one fault in each minute.
  - interval: 30s
    input_series:
      - { series: 'waystride_reloads_total{job="waystride",instance="bad",outcome="failed"}', values: 0x30 1x10 }
      - { series: 'waystride_reloads_total{job="waystride",instance="good",outcome="failed"}', values: 0x40 }
      - { series: 'waystride_reloads_total{job="waystride",instance="good",outcome="done"}', values: 0+1x40 }
    alert_rule_test:
      - eval_time: 20m
        alertname: WaystrideReloadFailed
        exp_alerts:
          - exp_labels: { severity: ticket, job: waystride, instance: bad, outcome: failed }
            exp_annotations:
              summary: The config file has a mistake, which would also fail the next start.
  - interval: 30s
    input_series:
      - { series: 'waystride_recordings_cut_total{job="waystride",instance="bad",reason="max_bytes"}', values: 0x30 1x10 }
      - { series: 'waystride_recordings_cut_total{job="waystride",instance="good",reason="max_bytes"}', values: 1x40 }
    alert_rule_test:
      - eval_time: 20m
        alertname: WaystrideRecordingCut
        exp_alerts:
          - exp_labels: { severity: ticket, job: waystride, instance: bad, reason: max_bytes }
            exp_annotations:
              summary: A scene is no longer being recorded.
  - interval: 30s
    input_series:
      - { series: 'waystride_lost_leases_total{job="waystride",instance="bad"}', values: 0x30 1x10 }
      - { series: 'waystride_lost_leases_total{job="waystride",instance="good"}', values: 3x40 }
    alert_rule_test:
      - eval_time: 20m
        alertname: WaystrideLeaseLost
        exp_alerts:
          - exp_labels: { severity: page, job: waystride, instance: bad }
            exp_annotations:
              summary: The node lost its lease, and stopped its scenes.
  - interval: 30s
    input_series:
      - { series: 'waystride_snapshots_total{job="waystride",instance="bad",outcome="failed"}', values: 0+3x40 }
      - { series: 'waystride_snapshots_total{job="waystride",instance="good",outcome="failed"}', values: 0x34 1x6 }
      - { series: 'waystride_snapshots_total{job="waystride",instance="good",outcome="done"}', values: 0+3x40 }
    alert_rule_test:
      - eval_time: 20m
        alertname: WaystrideSnapshotsFailing
        exp_alerts:
          - exp_labels: { severity: ticket, job: waystride, instance: bad, outcome: failed }
            exp_annotations:
              summary: Snapshots cannot be saved, so a crash would lose more.
  - interval: 30s
    input_series:
      - { series: 'waystride_stuck_scenes_total{job="waystride",instance="bad"}', values: 0x30 1x10 }
      - { series: 'waystride_stuck_scenes_total{job="waystride",instance="good"}', values: 1x40 }
    alert_rule_test:
      - eval_time: 20m
        alertname: WaystrideSceneStuck
        exp_alerts:
          - exp_labels: { severity: ticket, job: waystride, instance: bad }
            exp_annotations:
              summary: The node gave away a scene that had stopped ticking.
