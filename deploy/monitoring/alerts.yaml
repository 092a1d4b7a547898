# Prometheus rules for one Boatyard. docs/monitoring.md lists the metrics.
# Every server exports the same figures from the store, so these take the max and never the sum.
groups:
  - name: boatyard
    rules:
      - alert: BoatyardDown
        expr: absent(boatyard_build_info{role="api"})
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: No Boatyard server answers Prometheus, so no other alert of Boatyard can be trusted.
          description: >-
            Check that `boatyard server` runs with --metrics-address, and read its log. The clusters
            run on without it.
      - alert: BoatyardStoreDown
        expr: max(boatyard_store_up) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No server can read Boatyard's database, so nothing is checked or repaired.
          description: >-
            Check that the database runs and has space; a server's log has its error. Operations go
            on by themselves once it is back.
      - alert: BoatyardNoWorker
        expr: max(boatyard_processes{role="worker"}) == 0
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: No worker is running, so operations, health checks and repairs stand still.
          description: Read the last lines of a worker's log, and start `boatyard worker`.
      - alert: BoatyardNotReady
        expr: boatyard_ready == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The Boatyard process at {{ $labels.instance }} cannot do its work.
          description: >-
            `curl http://{{ $labels.instance }}/readyz` says whether that is due to Temporal, the
            database or the process. If it is the process, restart it.
      - alert: BoatyardWorkersBehind
        expr: >-
          histogram_quantile(0.9, sum by (le)
            (rate(temporal_activity_schedule_to_start_latency_seconds_bucket[10m]))) > 60
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Steps wait {{ $value | humanizeDuration }} for a worker.
          description: Look at the free slots and the processor on the dashboard, and add a worker.
      - alert: BoatyardWorkflowTasksFailing
        expr: sum(increase(temporal_workflow_task_execution_failed_total[15m])) > 0
        for: 20m
        labels: {severity: critical}
        annotations:
          summary: A workflow keeps failing to run, and its operation is stuck.
          description: >-
            The workers' log names the workflow. If this began with a new version of Boatyard, put
            the workers back on the old one. Report it with `boatyard support-bundle CLUSTER`.
      - alert: BoatyardActivitiesFailing
        expr: sum by (activity) (increase(boatyard_activity_failures_total[10m])) > 10
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: The step {{ $labels.activity }} keeps failing and being retried.
          description: >-
            Search the workers' log for {{ $labels.activity }}. Each line names the cluster and the
            cause.
      - alert: BoatyardApiErrors
        expr: >-
          sum(rate(boatyard_api_requests_total{status=~"5..", route!~"/healthz|/readyz"}[5m]))
            / sum(rate(boatyard_api_requests_total{route!~"/healthz|/readyz"}[5m])) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The API fails {{ $value | humanizePercentage }} of its requests.
          description: Run `boatyard doctor`. The servers' log has a warning for each, with its route.
      - alert: BoatyardStateBackupFailing
        expr: max(boatyard_state_backup_failing) == 1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: The last backup of Boatyard's own state failed.
          description: Read the cause in the workers' log, and check the bucket and its keys.
      - alert: BoatyardStateBackupOld
        expr: time() - max(boatyard_state_backup_timestamp_seconds) > 26 * 3600
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: Boatyard's own state, with the keys to all clusters, has no backup from the last day.
          description: >-
            Set up backups as docs/own-state.md says, or mend them. If you back up the database in
            another way, remove this rule.

  - name: boatyard-clusters
    rules:
      - alert: BoatyardClusterCritical
        expr: max by (project, cluster, alarm) (boatyard_alarms{severity="critical"}) > 0
        labels: {severity: critical}
        annotations:
          summary: "Cluster {{ $labels.project }}/{{ $labels.cluster }} has a critical alarm: {{ $labels.alarm }}."
          description: "`boatyard status {{ $labels.cluster }} -p {{ $labels.project }}` gives the next command."
      - alert: BoatyardClusterError
        expr: >-
          max by (project, cluster, alarm)
            (boatyard_alarms{severity="error", alarm!~"site-offline|backup-stale"}) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Cluster {{ $labels.project }}/{{ $labels.cluster }} has an alarm: {{ $labels.alarm }}."
          description: "`boatyard status {{ $labels.cluster }} -p {{ $labels.project }}` gives the next command."
      # These two follow the alarms, which know each cluster's schedule and what its cloud renews.
      - alert: BoatyardSnapshotStale
        expr: max by (project, cluster) (boatyard_alarms{alarm="backup-stale"}) > 0
        labels: {severity: warning}
        annotations:
          summary: Cluster {{ $labels.project }}/{{ $labels.cluster }} has no recent snapshot.
          description: >-
            Run `boatyard snapshot create {{ $labels.cluster }} -p {{ $labels.project }}`, which
            says why if it fails.
      - alert: BoatyardCertificateExpiring
        expr: max by (project, cluster) (boatyard_alarms{alarm=~"certificates|certificate-authority"}) > 0
        labels: {severity: warning}
        annotations:
          summary: A certificate of cluster {{ $labels.project }}/{{ $labels.cluster }} expires soon.
          description: >-
            `boatyard status {{ $labels.cluster }} -p {{ $labels.project }}` names it, and the
            command that renews it.
      - alert: BoatyardHealthChecksStale
        expr: sum(max by (project) (boatyard_clusters_stale)) > 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: The health check of {{ $value }} clusters is overdue, so their trouble would go unseen.
          description: >-
            `boatyard list` marks them. Check that workers run, and that the health sweep's Schedule
            in Temporal is not paused.
      - alert: BoatyardSiteOffline
        expr: max by (project, site) (boatyard_site_tunnels) == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: No agent of site {{ $labels.project }}/{{ $labels.site }} is connected.
          description: >-
            `boatyard site list -p {{ $labels.project }}` shows its agents. Read an agent's log, and
            check its way to the API. The site's operations wait meanwhile.
      - alert: BoatyardOperationFailed
        expr: max by (project, cluster, kind) (boatyard_recent_operation_failures) > 0
        labels: {severity: warning}
        annotations:
          summary: "An operation on {{ $labels.project }}/{{ $labels.cluster }} failed in the last hour: {{ $labels.kind }}."
          description: >-
            `boatyard history {{ $labels.cluster }} -p {{ $labels.project }}` says why. Run again,
            the command goes on from where it stopped.
      - alert: BoatyardOperationStuck
        expr: >-
          max by (project, cluster, kind)
            (boatyard_operation_waiting_seconds{state=~"running|queued"}) > 2 * 3600
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.kind }} on {{ $labels.project }}/{{ $labels.cluster }} has taken no step for {{ $value | humanizeDuration }}."
          description: "`boatyard status {{ $labels.cluster }} -p {{ $labels.project }}` says what it waits for."
      - alert: BoatyardOperationAwaitsPerson
        expr: >-
          max by (project, cluster, kind, state)
            (boatyard_operation_waiting_seconds{state=~"paused|awaiting-approval"}) > 8 * 3600
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.kind }} on {{ $labels.project }}/{{ $labels.cluster }} has been {{ $labels.state }} for {{ $value | humanizeDuration }}."
          description: >-
            Read `boatyard status {{ $labels.cluster }} -p {{ $labels.project }}`, and then approve,
            reject, resume or cancel it.
      - alert: BoatyardNotificationsUndelivered
        expr: max by (project, cluster) (boatyard_undelivered_notifications) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Notifications about {{ $labels.project }}/{{ $labels.cluster }} do not arrive, so nobody may have been paged.
          description: >-
            `boatyard status {{ $labels.cluster }} -p {{ $labels.project }}` names the receiver and
            the cause. Mend it with `boatyard credential update`. One that was given up is counted
            for a week.
