# promtool test rules alerts.test.yml
# Each case has series that must fire the alert and series, close to those, that must not.
rule_files: [alerts.yml]
evaluation_interval: 1m
tests:
  - name: only another job still reports
    interval: 1m
    input_series:
      - series: likewise_gauges_up{job="likewise", component="search"}
        values: 1x5 stale
      - series: likewise_gauges_up{job="other", component="search"}
        values: 1x30
    alert_rule_test:
      - {alertname: LikewiseNotScraped, eval_time: 14m}
      - alertname: LikewiseNotScraped
        eval_time: 17m
        exp_alerts:
          - exp_labels: {job: likewise, severity: critical}
            exp_annotations:
              summary: No service of Likewise reports metrics.
              runbook_url: docs/runbook.md#likewisenotscraped

  - name: one service loses its only replica, and another one of two
    interval: 1m
    input_series:
      - series: likewise_gauges_up{job="likewise", component="search"}
        values: 1x5 stale
      - series: likewise_gauges_up{job="likewise", component="tagging", instance="a"}
        values: 1x5 stale
      - series: likewise_gauges_up{job="likewise", component="tagging", instance="b"}
        values: 1x30
    alert_rule_test:
      - {alertname: LikewiseServiceDown, eval_time: 10m}
      - alertname: LikewiseServiceDown
        eval_time: 12m
        exp_alerts:
          - exp_labels: {job: likewise, severity: critical, component: search}
            exp_annotations:
              summary: No replica of search answers.
              runbook_url: docs/runbook.md#likewiseservicedown

  - name: one replica stays away, and another restarts
    interval: 1m
    input_series:
      - series: up{job="likewise", instance="a"}
        values: 0x30
      - series: up{job="likewise", instance="b"}
        values: 0x5 1x25
    alert_rule_test:
      - {alertname: LikewiseReplicaDown, eval_time: 14m}
      - alertname: LikewiseReplicaDown
        eval_time: 16m
        exp_alerts:
          - exp_labels: {job: likewise, severity: warning, instance: a}
            exp_annotations:
              summary: The replica at a does not answer.
              runbook_url: docs/runbook.md#likewisereplicadown

  - name: a service has no replica that reads the database
    interval: 1m
    input_series:
      - series: likewise_gauges_up{job="likewise", component="search"}
        values: 0x10
      - series: likewise_gauges_up{job="likewise", component="tagging", instance="a"}
        values: 0x10
      - series: likewise_gauges_up{job="likewise", component="tagging", instance="b"}
        values: 1x10
    alert_rule_test:
      - {alertname: LikewiseDatabaseUnreachable, eval_time: 1m}
      - alertname: LikewiseDatabaseUnreachable
        eval_time: 3m
        exp_alerts:
          - exp_labels: {job: likewise, severity: critical, component: search}
            exp_annotations:
              summary: No replica of search can read the database.
              runbook_url: docs/runbook.md#likewisedatabaseunreachable

  - name: a service's failures count, and callers' mistakes do not
    interval: 1m
    input_series:
      - series: likewise_rpc_requests_total{job="likewise", component="search", code="OK"}
        values: 0+90x30
      - series: likewise_rpc_requests_total{job="likewise", component="search", code="UNAVAILABLE"}
        values: 0+10x30
      - series: likewise_rpc_requests_total{job="likewise", component="tagging", code="OK"}
        values: 0+50x30
      - series: likewise_rpc_requests_total{job="likewise", component="tagging", code="NOT_FOUND"}
        values: 0+49x30
      - series: likewise_rpc_requests_total{job="likewise", component="tagging", code="INTERNAL"}
        values: 0+1x30
    alert_rule_test:
      - {alertname: LikewiseRpcErrors, eval_time: 9m}
      - alertname: LikewiseRpcErrors
        eval_time: 15m
        exp_alerts:
          - exp_labels: {job: likewise, severity: critical, component: search}
            exp_annotations:
              summary: Over 5% of the calls to search fail.
              runbook_url: docs/runbook.md#likewiserpcerrors

  - name: refusals, and then failures
    interval: 1m
    input_series:
      - series: likewise_http_requests_total{job="likewise", status="2xx"}
        values: 0+90x60
      - series: likewise_http_requests_total{job="likewise", status="4xx"}
        values: 0+30x60
      - series: likewise_http_requests_total{job="likewise", status="5xx"}
        values: 0x20 10+10x40
    alert_rule_test:
      - {alertname: LikewiseWebErrors, eval_time: 20m}
      - alertname: LikewiseWebErrors
        eval_time: 40m
        exp_alerts:
          - exp_labels: {job: likewise, severity: warning}
            exp_annotations:
              summary: Over 5% of the requests to the web app fail.
              runbook_url: docs/runbook.md#likewiseweberrors

  - name: a storefront outgrows its rate, and later its search fails
    interval: 1m
    input_series:
      - series: likewise_api_requests_total{job="likewise", route="similar", status="200"}
        values: 0+600x60
      - series: likewise_api_requests_total{job="likewise", route="similar", status="403"}
        values: 0+30x60
      - series: likewise_api_requests_total{job="likewise", route="similar", status="429"}
        values: 0x10 200+200x50
      - series: likewise_api_requests_total{job="likewise", route="image", status="200"}
        values: 0+6000x60
      - series: likewise_api_requests_total{job="likewise", route="search", status="200"}
        values: 0+60x60
      - series: likewise_api_requests_total{job="likewise", route="search", status="503"}
        values: 0x30 6+6x30
      - series: likewise_api_requests_total{job="likewise", route="rpc", status="503"}
        values: 0+60x60
    alert_rule_test:
      - {alertname: LikewiseStorefrontRefusals, eval_time: 20m}
      - {alertname: LikewiseStorefrontErrors, eval_time: 30m}
      - alertname: LikewiseStorefrontRefusals
        eval_time: 40m
        exp_alerts:
          - exp_labels: {job: likewise, status: "429", severity: warning}
            exp_annotations:
              summary: Over 10% of the storefront's requests are refused with 429.
              runbook_url: docs/runbook.md#likewisestorefrontrefusals
      - alertname: LikewiseStorefrontErrors
        eval_time: 50m
        exp_alerts:
          - exp_labels: {job: likewise, route: search, severity: critical}
            exp_annotations:
              summary: Over 2% of the requests to the storefront's route search fail.
              runbook_url: docs/runbook.md#likewisestorefronterrors

  - name: look-alikes are slow, and a search by photo may be
    interval: 1m
    input_series:
      - series: likewise_api_duration_seconds_bucket{job="likewise", route="similar", le="0.5"}
        values: 0+80x30
      - series: likewise_api_duration_seconds_bucket{job="likewise", route="similar", le="1"}
        values: 0+100x30
      - series: likewise_api_duration_seconds_bucket{job="likewise", route="similar", le="+Inf"}
        values: 0+100x30
      - series: likewise_api_duration_seconds_bucket{job="likewise", route="photo", le="0.5"}
        values: 0+80x30
      - series: likewise_api_duration_seconds_bucket{job="likewise", route="photo", le="1"}
        values: 0+100x30
      - series: likewise_api_duration_seconds_bucket{job="likewise", route="photo", le="+Inf"}
        values: 0+100x30
    alert_rule_test:
      - alertname: LikewiseStorefrontSlow
        eval_time: 25m
        exp_alerts:
          - exp_labels: {job: likewise, route: similar, severity: warning}
            exp_annotations:
              summary: Over 5% of the requests to the storefront's route similar take more than half a second.
              runbook_url: docs/runbook.md#likewisestorefrontslow

  - name: search is slow, answering is quick, and an export may take its time
    interval: 1m
    input_series:
      - series: likewise_rpc_duration_seconds_bucket{job="likewise", component="gateway", method="SearchSimilar", le="1"}
        values: 0+80x30
      - series: likewise_rpc_duration_seconds_bucket{job="likewise", component="gateway", method="SearchSimilar", le="10"}
        values: 0+100x30
      - series: likewise_rpc_duration_seconds_bucket{job="likewise", component="gateway", method="SearchSimilar", le="+Inf"}
        values: 0+100x30
      - series: likewise_rpc_duration_seconds_bucket{job="likewise", component="gateway", method="AnswerQuestion", le="1"}
        values: 0+99x30
      - series: likewise_rpc_duration_seconds_bucket{job="likewise", component="gateway", method="AnswerQuestion", le="10"}
        values: 0+100x30
      - series: likewise_rpc_duration_seconds_bucket{job="likewise", component="gateway", method="AnswerQuestion", le="+Inf"}
        values: 0+100x30
      - series: likewise_rpc_duration_seconds_bucket{job="likewise", component="gateway", method="ExportStore", le="1"}
        values: 0+0x30
      - series: likewise_rpc_duration_seconds_bucket{job="likewise", component="gateway", method="ExportStore", le="10"}
        values: 0+100x30
      - series: likewise_rpc_duration_seconds_bucket{job="likewise", component="gateway", method="ExportStore", le="+Inf"}
        values: 0+100x30
    alert_rule_test:
      - {alertname: LikewiseSlowCalls, eval_time: 14m}
      - alertname: LikewiseSlowCalls
        eval_time: 20m
        exp_alerts:
          - exp_labels: {job: likewise, severity: warning, method: SearchSimilar}
            exp_annotations:
              summary: Over 5% of the calls of SearchSimilar take more than a second.
              runbook_url: docs/runbook.md#likewiseslowcalls

  - name: two services are behind, and one of them is catching up
    interval: 1m
    input_series:
      - series: likewise_oldest_pending_seconds{job="likewise", component="search"}
        values: 0+60x60
      - series: likewise_events_handled_total{job="likewise", component="search", outcome="ok"}
        values: 7x60
      - series: likewise_events_handled_total{job="likewise", component="search", outcome="failed"}
        values: 0+5x60
      - series: likewise_oldest_pending_seconds{job="likewise", component="embedding"}
        values: 0+60x60
      - series: likewise_events_handled_total{job="likewise", component="embedding", outcome="ok"}
        values: 0+5x60
    alert_rule_test:
      - {alertname: LikewiseEventsStalled, eval_time: 29m}
      - alertname: LikewiseEventsStalled
        eval_time: 35m
        exp_alerts:
          - exp_labels: {job: likewise, severity: critical, component: search}
            exp_annotations:
              summary: Events wait for search, and it handles none.
              runbook_url: docs/runbook.md#likewiseeventsstalled

  - name: seven hours behind, and one
    interval: 1m
    input_series:
      - series: likewise_oldest_pending_seconds{job="likewise", component="embedding"}
        values: 25200x60
      - series: likewise_oldest_pending_seconds{job="likewise", component="search"}
        values: 3600x60
    alert_rule_test:
      - {alertname: LikewiseBacklogOld, eval_time: 29m}
      - alertname: LikewiseBacklogOld
        eval_time: 31m
        exp_alerts:
          - exp_labels: {job: likewise, severity: warning, component: embedding}
            exp_annotations:
              summary: embedding is more than six hours behind.
              runbook_url: docs/runbook.md#likewisebacklogold

  - name: nothing is relayed to one service, while one is busy and one idle
    interval: 1m
    input_series:
      - series: likewise_outbox_depth{job="likewise", component="search"}
        values: 40x30
      - series: likewise_stream_lag{job="likewise", component="search"}
        values: 40x30
      - series: likewise_outbox_depth{job="likewise", component="embedding"}
        values: 40x30
      - series: likewise_stream_lag{job="likewise", component="embedding"}
        values: 56x30
      - series: likewise_outbox_depth{job="likewise", component="tagging"}
        values: 0x30
      - series: likewise_stream_lag{job="likewise", component="tagging"}
        values: 0x30
    alert_rule_test:
      - {alertname: LikewiseOutboxStuck, eval_time: 9m}
      - alertname: LikewiseOutboxStuck
        eval_time: 11m
        exp_alerts:
          - exp_labels: {job: likewise, severity: warning, component: search}
            exp_annotations:
              summary: None of the events for search is in Redis.
              runbook_url: docs/runbook.md#likewiseoutboxstuck

  - name: two replicas report the same dead letter
    interval: 1m
    input_series:
      - series: likewise_dead_letters{job="likewise", component="search", instance="a"}
        values: 1x10
      - series: likewise_dead_letters{job="likewise", component="search", instance="b"}
        values: 1x10
      - series: likewise_dead_letters{job="likewise", component="tagging"}
        values: 0x10
    alert_rule_test:
      - {alertname: LikewiseDeadLetters, eval_time: 4m}
      - alertname: LikewiseDeadLetters
        eval_time: 6m
        exp_alerts:
          - exp_labels: {job: likewise, severity: warning, component: search}
            exp_annotations:
              summary: search has given up on some events.
              runbook_url: docs/runbook.md#likewisedeadletters

  - name: training never succeeds, and indexing sometimes does
    interval: 1m
    input_series:
      - series: likewise_operations_total{job="likewise", component="training", kind="train", outcome="retried"}
        values: 0+1x60
      - series: likewise_operations_total{job="likewise", component="training", kind="train", outcome="ok"}
        values: 4x60
      - series: likewise_operations_total{job="likewise", component="search", kind="index", outcome="failed"}
        values: 0+1x60
      - series: likewise_operations_total{job="likewise", component="search", kind="index", outcome="ok"}
        values: 0+1x60
    alert_rule_test:
      - {alertname: LikewiseOperationsFailing, eval_time: 10m}
      - alertname: LikewiseOperationsFailing
        eval_time: 30m
        exp_alerts:
          - exp_labels: {job: likewise, severity: warning, component: training, kind: train}
            exp_annotations:
              summary: Operations of the kind train keep failing.
              runbook_url: docs/runbook.md#likewiseoperationsfailing

  - name: answers arrive for an old metric, for none and for a fresh one
    interval: 1m
    input_series:
      - series: likewise_answers{job="likewise", catalog="shop", lens="old"}
        values: 0+50x90
      - series: likewise_live_metric_age_seconds{job="likewise", catalog="shop", lens="old"}
        values: 200000x90
      - series: likewise_answers{job="likewise", catalog="shop", lens="none"}
        values: 0+50x90
      - series: likewise_live_metric_age_seconds{job="likewise", catalog="shop", lens="none"}
        values: NaN
      - series: likewise_answers{job="likewise", catalog="shop", lens="fresh"}
        values: 0+50x90
      - series: likewise_live_metric_age_seconds{job="likewise", catalog="shop", lens="fresh"}
        values: 600x90
      - series: likewise_answers{job="likewise", catalog="shop", lens="idle"}
        values: 9000x90
      - series: likewise_live_metric_age_seconds{job="likewise", catalog="shop", lens="idle"}
        values: 200000x90
    alert_rule_test:
      - {alertname: LikewiseNotLearning, eval_time: 65m}
      - alertname: LikewiseNotLearning
        eval_time: 75m
        exp_alerts:
          - exp_labels: {job: likewise, severity: info, catalog: shop, lens: old}
            exp_annotations:
              summary: A day's answers have not changed the metric of shop/old.
              runbook_url: docs/runbook.md#likewisenotlearning
          - exp_labels: {job: likewise, severity: info, catalog: shop, lens: none}
            exp_annotations:
              summary: A day's answers have not changed the metric of shop/none.
              runbook_url: docs/runbook.md#likewisenotlearning

  - name: accuracy is judged only once there are many answers
    interval: 1m
    input_series:
      - series: likewise_validation_accuracy{job="likewise", catalog="shop", lens="poor"}
        values: 0.55x70
      - series: likewise_answers{job="likewise", catalog="shop", lens="poor"}
        values: 2000x70
      - series: likewise_validation_accuracy{job="likewise", catalog="shop", lens="young"}
        values: 0.55x70
      - series: likewise_answers{job="likewise", catalog="shop", lens="young"}
        values: 100x70
      - series: likewise_validation_accuracy{job="likewise", catalog="shop", lens="good"}
        values: 0.8x70
      - series: likewise_answers{job="likewise", catalog="shop", lens="good"}
        values: 2000x70
    alert_rule_test:
      - {alertname: LikewiseAccuracyLow, eval_time: 59m}
      - alertname: LikewiseAccuracyLow
        eval_time: 61m
        exp_alerts:
          - exp_labels: {job: likewise, severity: info, catalog: shop, lens: poor}
            exp_annotations:
              summary: The metric of shop/poor is little better than chance.
              runbook_url: docs/runbook.md#likewiseaccuracylow

  - name: a second replica does not double a few decisions
    interval: 1m
    input_series:
      - series: likewise_tag_acceptance_ratio{job="likewise", catalog="shop"}
        values: 0.25x70
      - series: likewise_tag_decisions{job="likewise", catalog="shop", decision="accepted"}
        values: 60x70
      - series: likewise_tag_decisions{job="likewise", catalog="shop", decision="rejected"}
        values: 180x70
      - series: likewise_tag_acceptance_ratio{job="likewise", catalog="new"}
        values: 0x70
      - series: likewise_tag_decisions{job="likewise", catalog="new", decision="rejected", instance="a"}
        values: 150x70
      - series: likewise_tag_decisions{job="likewise", catalog="new", decision="rejected", instance="b"}
        values: 150x70
    alert_rule_test:
      - {alertname: LikewiseTagsRejected, eval_time: 59m}
      - alertname: LikewiseTagsRejected
        eval_time: 61m
        exp_alerts:
          - exp_labels: {job: likewise, severity: info, catalog: shop}
            exp_annotations:
              summary: People reject most of the tags that they review in shop.
              runbook_url: docs/runbook.md#likewisetagsrejected

  - name: a webhook's short outage passes, and a long one is reported
    interval: 1m
    input_series:
      - series: likewise_webhook_wait_seconds{job="likewise", catalog="shop"}
        values: 0+60x70
      - series: likewise_webhook_wait_seconds{job="likewise", catalog="mended"}
        values: 0+60x50 0x20
    alert_rule_test:
      - {alertname: LikewiseWebhookFailing, eval_time: 65m}
      - alertname: LikewiseWebhookFailing
        eval_time: 67m
        exp_alerts:
          - exp_labels: {job: likewise, severity: warning, catalog: shop}
            exp_annotations:
              summary: A change of shop has not reached a webhook for over an hour.
              runbook_url: docs/runbook.md#likewisewebhookfailing
