# Scrape the services as the job "likewise". The chart puts each release's own job name here.
groups:
  - name: likewise-health
    rules:
      - alert: LikewiseNotScraped
        expr: absent(likewise_gauges_up{job="likewise"})
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: No service of Likewise reports metrics.
          runbook_url: docs/runbook.md#likewisenotscraped

      # A service without pods has no target either, so `up` cannot tell.
      - alert: LikewiseServiceDown
        expr: |
          count by (job, component) (last_over_time(likewise_gauges_up{job="likewise"}[1d]))
          unless count by (job, component) (likewise_gauges_up{job="likewise"})
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No replica of {{ $labels.component }} answers.
          runbook_url: docs/runbook.md#likewiseservicedown

      - alert: LikewiseReplicaDown
        expr: up{job="likewise"} == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The replica at {{ $labels.instance }} does not answer.
          runbook_url: docs/runbook.md#likewisereplicadown

      - alert: LikewiseDatabaseUnreachable
        expr: max by (job, component) (likewise_gauges_up{job="likewise"}) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No replica of {{ $labels.component }} can read the database.
          runbook_url: docs/runbook.md#likewisedatabaseunreachable

      - alert: LikewiseRpcErrors
        expr: |
          sum by (job, component) (rate(likewise_rpc_requests_total{job="likewise",
            code=~"INTERNAL|UNKNOWN|UNAVAILABLE|DEADLINE_EXCEEDED"}[5m]))
          / sum by (job, component) (rate(likewise_rpc_requests_total{job="likewise"}[5m])) > 0.05
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: Over 5% of the calls to {{ $labels.component }} fail.
          runbook_url: docs/runbook.md#likewiserpcerrors

      - alert: LikewiseWebErrors
        expr: |
          sum by (job) (rate(likewise_http_requests_total{job="likewise", status="5xx"}[5m]))
          / sum by (job) (rate(likewise_http_requests_total{job="likewise"}[5m])) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Over 5% of the requests to the web app fail.
          runbook_url: docs/runbook.md#likewiseweberrors

      - alert: LikewiseSlowCalls
        expr: |
          histogram_quantile(0.95, sum by (job, method, le) (
            rate(likewise_rpc_duration_seconds_bucket{job="likewise", component="gateway",
              method=~"SearchSimilar|LeaseQuestions|AnswerQuestion"}[5m]))) > 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Over 5% of the calls of {{ $labels.method }} take more than a second.
          runbook_url: docs/runbook.md#likewiseslowcalls

  - name: likewise-storefront
    rules:
      - alert: LikewiseStorefrontErrors
        expr: |
          sum by (job, route) (rate(likewise_api_requests_total{job="likewise", route!="rpc",
            status=~"5.."}[5m]))
          / sum by (job, route) (rate(likewise_api_requests_total{job="likewise"}[5m])) > 0.02
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: Over 2% of the requests to the storefront's route {{ $labels.route }} fail.
          runbook_url: docs/runbook.md#likewisestorefronterrors

      # A share alone would report every stray robot in the night.
      - alert: LikewiseStorefrontRefusals
        expr: |
          sum by (job, status) (rate(likewise_api_requests_total{job="likewise", route!="rpc",
            status=~"401|403|429"}[5m])) > 0.1
          > on (job) group_left ()
          0.1 * sum by (job) (rate(likewise_api_requests_total{job="likewise", route!~"rpc|image"}[5m]))
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Over 10% of the storefront's requests are refused with {{ $labels.status }}.
          runbook_url: docs/runbook.md#likewisestorefrontrefusals

      - alert: LikewiseStorefrontSlow
        expr: |
          histogram_quantile(0.95, sum by (job, route, le) (
            rate(likewise_api_duration_seconds_bucket{job="likewise", route!~"rpc|photo|other"}[5m]))) > 0.5
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Over 5% of the requests to the storefront's route {{ $labels.route }} take more than half a second.
          runbook_url: docs/runbook.md#likewisestorefrontslow

  - name: likewise-work
    rules:
      # Age alone would also report a large ingest that is coming along well.
      - alert: LikewiseEventsStalled
        expr: |
          max by (job, component) (likewise_oldest_pending_seconds{job="likewise"}) > 900
          unless sum by (job, component) (
            increase(likewise_events_handled_total{job="likewise", outcome="ok"}[15m])) > 0
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: Events wait for {{ $labels.component }}, and it handles none.
          runbook_url: docs/runbook.md#likewiseeventsstalled

      - alert: LikewiseBacklogOld
        expr: max by (job, component) (likewise_oldest_pending_seconds{job="likewise"}) > 6 * 3600
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.component }} is more than six hours behind."
          runbook_url: docs/runbook.md#likewisebacklogold

      - alert: LikewiseOutboxStuck
        expr: |
          max by (job, component) (likewise_outbox_depth{job="likewise"}) > 0
          and max by (job, component) (likewise_outbox_depth{job="likewise"})
            == max by (job, component) (likewise_stream_lag{job="likewise"})
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: None of the events for {{ $labels.component }} is in Redis.
          runbook_url: docs/runbook.md#likewiseoutboxstuck

      - alert: LikewiseDeadLetters
        expr: max by (job, component) (likewise_dead_letters{job="likewise"}) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.component }} has given up on some events."
          runbook_url: docs/runbook.md#likewisedeadletters

      - alert: LikewiseOperationsFailing
        expr: |
          sum by (job, component, kind) (
            increase(likewise_operations_total{job="likewise", outcome=~"failed|retried"}[1h])) >= 3
          unless sum by (job, component, kind) (
            increase(likewise_operations_total{job="likewise", outcome="ok"}[1h])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Operations of the kind {{ $labels.kind }} keep failing.
          runbook_url: docs/runbook.md#likewiseoperationsfailing

      - alert: LikewiseWebhookFailing
        expr: max by (job, catalog) (likewise_webhook_wait_seconds{job="likewise"}) > 3600
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A change of {{ $labels.catalog }} has not reached a webhook for over an hour.
          runbook_url: docs/runbook.md#likewisewebhookfailing

  - name: likewise-learning
    interval: 1m
    rules:
      - alert: LikewiseNotLearning
        expr: |
          max by (job, catalog, lens) (likewise_answers{job="likewise"})
            - min by (job, catalog, lens) (min_over_time(likewise_answers{job="likewise"}[1d])) >= 500
          unless max by (job, catalog, lens) (likewise_live_metric_age_seconds{job="likewise"}) < 86400
        for: 1h
        labels: {severity: info}
        annotations:
          summary: A day's answers have not changed the metric of {{ $labels.catalog }}/{{ $labels.lens }}.
          runbook_url: docs/runbook.md#likewisenotlearning

      - alert: LikewiseAccuracyLow
        expr: |
          max by (job, catalog, lens) (likewise_validation_accuracy{job="likewise"}) < 0.6
          and max by (job, catalog, lens) (likewise_answers{job="likewise"}) >= 1000
        for: 1h
        labels: {severity: info}
        annotations:
          summary: The metric of {{ $labels.catalog }}/{{ $labels.lens }} is little better than chance.
          runbook_url: docs/runbook.md#likewiseaccuracylow

      - alert: LikewiseTagsRejected
        expr: |
          max by (job, catalog) (likewise_tag_acceptance_ratio{job="likewise"}) < 0.5
          and sum by (job, catalog) (
            max by (job, catalog, decision) (likewise_tag_decisions{job="likewise"})) >= 200
        for: 1h
        labels: {severity: info}
        annotations:
          summary: People reject most of the tags that they review in {{ $labels.catalog }}.
          runbook_url: docs/runbook.md#likewisetagsrejected
