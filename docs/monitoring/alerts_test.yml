# make test-alerts. Series have one value a minute. Each check lists all the alerts that fire, so any other must be quiet.
rule_files: [alerts.yml]
tests:
  - name: a restart, then a stop
    interval: 1m
    input_series:
      - {series: 'up{job="pact"}', values: 1 0 1 1 0 0 0 1}
    promql_expr_test:
      - {expr: &firing 'count by (alertname, rail) (ALERTS{alertstate="firing"})', eval_time: 1m, exp_samples: []}
      - {expr: *firing, eval_time: 2m, exp_samples: []}
      - {expr: *firing, eval_time: 5m, exp_samples: [{labels: '{alertname="PactDown"}', value: 1}]}
      - {expr: *firing, eval_time: 7m, exp_samples: []}

  - name: no such job
    interval: 1m
    input_series:
      - {series: 'up{job="other"}', values: 1x5}
    promql_expr_test:
      - {expr: *firing, eval_time: 2m, exp_samples: [{labels: '{alertname="PactDown"}', value: 1}]}

  - name: a failed commit
    interval: 1m
    input_series:
      - &up {series: 'up{job="pact"}', values: 1x90}
      - {series: 'pact_store_writable', values: 1 1 0}
    promql_expr_test:
      - {expr: *firing, eval_time: 1m, exp_samples: []}
      - {expr: *firing, eval_time: 2m, exp_samples: [{labels: '{alertname="PactStoreFailed"}', value: 1}]}

  - name: a disk that fills up
    interval: 1m
    input_series:
      - *up
      - {series: 'pact_disk_low', values: 0 0 1 1 0}
    promql_expr_test:
      - {expr: *firing, eval_time: 1m, exp_samples: []}
      - {expr: *firing, eval_time: 3m, exp_samples: [{labels: '{alertname="PactDiskLow"}', value: 1}]}
      - {expr: *firing, eval_time: 4m, exp_samples: []}

  - name: a restart resets the blob errors, then one occurs
    interval: 1m
    input_series:
      - *up
      - {series: 'pact_blob_errors_total', values: 4 4 0 0 1x20}
    promql_expr_test:
      - {expr: *firing, eval_time: 3m, exp_samples: []}
      - {expr: *firing, eval_time: 4m, exp_samples: [{labels: '{alertname="PactBlobErrors"}', value: 1}]}
      - {expr: *firing, eval_time: 20m, exp_samples: []}

  - name: the backlog of a restart, then a stuck deadline
    interval: 1m
    input_series:
      - *up
      - {series: 'pact_deadline_overdue_seconds', values: 7200 0 0 0.2 60+60x5}
    promql_expr_test:
      - {expr: *firing, eval_time: 0m, exp_samples: []}
      - {expr: *firing, eval_time: 3m, exp_samples: []}
      - {expr: *firing, eval_time: 6m, exp_samples: [{labels: '{alertname="PactDeadlinesOverdue"}', value: 1}]}

  - name: a stuck payout, beside a dispute that may take its time
    interval: 1m
    input_series:
      - *up
      - {series: 'pact_pending_oldest_seconds{kind="payouts"}', values: 0+60x40}
      - {series: 'pact_pending_oldest_seconds{kind="evaluator_jobs"}', values: 9000+60x40}
    promql_expr_test:
      - {expr: *firing, eval_time: 15m, exp_samples: []}
      - {expr: *firing, eval_time: 17m, exp_samples: [{labels: '{alertname="PactPayoutsOld"}', value: 1}]}

  - name: a blocked payout
    interval: 1m
    input_series:
      - *up
      - {series: 'pact_blocked_payouts', values: 0 1x70}
    promql_expr_test:
      - {expr: *firing, eval_time: 59m, exp_samples: []}
      - {expr: *firing, eval_time: 61m, exp_samples: [{labels: '{alertname="PactPayoutsBlocked"}', value: 1}]}

  - name: a payment with no outcome
    interval: 1m
    input_series:
      - *up
      - {series: 'pact_pending_oldest_seconds{kind="funding_attempts"}', values: 0+60x40}
    promql_expr_test:
      - {expr: *firing, eval_time: 15m, exp_samples: []}
      - {expr: *firing, eval_time: 17m, exp_samples: [{labels: '{alertname="PactFundingUnresolved"}', value: 1}]}

  - name: one escrow falls short, and another was never read
    interval: 1m
    input_series:
      - *up
      - {series: 'pact_rail_solvent{rail="x402"}', values: 1 1 1 0 0}
      - {series: 'pact_rail_polled_timestamp_seconds{rail="x402"}', values: 1+60x4}
      - {series: 'pact_rail_solvent{rail="mpp"}', values: 0x4}
      - {series: 'pact_rail_polled_timestamp_seconds{rail="mpp"}', values: 0x4}
    promql_expr_test:
      - {expr: *firing, eval_time: 2m, exp_samples: []}
      - {expr: *firing, eval_time: 4m, exp_samples: [{labels: '{alertname="PactRailInsolvent", rail="x402"}', value: 1}]}

  - name: a node is away for a moment, then for long
    interval: 1m
    input_series:
      - *up
      - {series: 'pact_rail_ready{rail="mpp"}', values: 0 0 1 0x10}
      - {series: 'pact_rail_held{rail="mpp"}', values: 0x13}
    promql_expr_test:
      - {expr: *firing, eval_time: 7m, exp_samples: []}
      - {expr: *firing, eval_time: 8m, exp_samples: [{labels: '{alertname="PactRailNotReady", rail="mpp"}', value: 1}]}

  - name: a restored rail
    interval: 1m
    input_series:
      - *up
      - {series: 'pact_rail_held{rail="x402"}', values: 1x9 0}
      - {series: 'pact_rail_ready{rail="x402"}', values: 0x9 1}
    promql_expr_test:
      - {expr: *firing, eval_time: 9m, exp_samples: [{labels: '{alertname="PactRailHeld", rail="x402"}', value: 1}]}
      - {expr: *firing, eval_time: 10m, exp_samples: []}

  - name: a blip of the judge, then an outage
    interval: 1m
    input_series:
      - *up
      - {series: 'pact_evaluator_failures_total', values: 0 8x19 18+1x20}
    promql_expr_test:
      - {expr: *firing, eval_time: 4m, exp_samples: []}
      - {expr: *firing, eval_time: 12m, exp_samples: []}
      - {expr: *firing, eval_time: 35m, exp_samples: [{labels: '{alertname="PactEvaluatorFailing"}', value: 1}]}

  - name: a referral, until the verdict
    interval: 1m
    input_series:
      - *up
      - {series: 'pact_referred_disputes', values: 1 1 2 2 1}
      - {series: 'pact_referred_live_disputes', values: 0 0 1 1 0}
    promql_expr_test:
      - {expr: *firing, eval_time: 1m, exp_samples: []}
      - {expr: *firing, eval_time: 3m, exp_samples: [{labels: '{alertname="PactDisputesWaiting"}', value: 1}]}
      - {expr: *firing, eval_time: 4m, exp_samples: []}
