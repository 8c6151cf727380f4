# docs/operations.md says what to do about each.
groups:
  - name: waystride
    rules:
      - alert: WaystrideDown
        expr: up{job="waystride"} == 0
        for: 1m
        labels: { severity: page }
        annotations:
          summary: Prometheus cannot scrape the server.
      - alert: WaystrideSceneStalled
        expr: waystride_stalled_scenes > 0
        for: 30s
        labels: { severity: page }
        annotations:
          summary: A scene is not ticking. /readyz names it.
      - alert: WaystrideSceneRestarted
        expr: increase(waystride_scene_restarts_total[10m]) > 0
        labels: { severity: page }
        annotations:
          summary: The scene panicked, and has lost whatever was not stored or in a snapshot.
      - alert: WaystrideLeaseLost
        expr: increase(waystride_lost_leases_total[10m]) > 0
        labels: { severity: page }
        annotations:
          summary: The node lost its lease, and stopped its scenes.
      - alert: WaystrideStoreFailing
        expr: waystride_store_failing == 1
        for: 1m
        labels: { severity: page }
        annotations:
          summary: The store cannot be written, and changes to stored things are refused.
      - alert: WaystrideSnapshotsFailing
        expr: increase(waystride_snapshots_total{outcome="failed"}[5m]) > 0
        for: 6m
        labels: { severity: ticket }
        annotations:
          summary: Snapshots cannot be saved, so a crash would lose more.
      - alert: WaystrideSceneStuck
        expr: increase(waystride_stuck_scenes_total[10m]) > 0
        labels: { severity: ticket }
        annotations:
          summary: The node gave away a scene that had stopped ticking.
      - alert: WaystrideTicksLate
        expr: rate(waystride_tick_overruns_total[5m]) / rate(waystride_tick_seconds_count[5m]) > 0.05
        for: 5m
        labels: { severity: page }
        annotations:
          summary: Over a twentieth of the scene's ticks are late.
      - alert: WaystrideScenePacing
        expr: rate(waystride_paced_ticks_total[5m]) / rate(waystride_tick_seconds_count[5m]) > 0.9
        for: 10m
        labels: { severity: ticket }
        annotations:
          summary: The scene is holding far news back to keep up.
      - alert: WaystrideManyCorrections
        expr: 3600 * sum without (reason) (rate(waystride_corrections_total{reason!="occupied"}[10m])) / clamp_min(waystride_players, 100) > 6
        for: 10m
        labels: { severity: ticket }
        annotations:
          summary: Players are corrected more than six times an hour each.
      - alert: WaystrideNearlyFull
        expr: waystride_connections / waystride_max_connections > 0.9
        for: 5m
        labels: { severity: ticket }
        annotations:
          summary: Nine tenths of the connections are taken.
      - alert: WaystrideOutOfRoom
        expr: rate(waystride_limit_hits_total{limit=~"connections|open_files|max_players|max_units|scenes"}[2m]) > 0
        for: 5m
        labels: { severity: page }
        annotations:
          summary: Players, units or instances are being refused for want of room.
      - alert: WaystrideManyDropped
        expr: 60 * rate(waystride_closed_total{reason=~"protocol|unauthorized|too_slow|flooding"}[5m]) / ignoring (reason) group_left clamp_min(waystride_connections, 1000) > 0.05
        for: 10m
        labels: { severity: ticket }
        annotations:
          summary: A twentieth of the connections are closed for one fault in each minute.
      - alert: WaystrideReloadFailed
        expr: increase(waystride_reloads_total{outcome="failed"}[10m]) > 0
        labels: { severity: ticket }
        annotations:
          summary: The config file has a mistake, which would also fail the next start.
      - alert: WaystrideRecordingCut
        expr: increase(waystride_recordings_cut_total[10m]) > 0
        labels: { severity: ticket }
        annotations:
          summary: A scene is no longer being recorded.
