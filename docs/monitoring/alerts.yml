# Alert rules for a Pact server that Prometheus scrapes as the job "pact".
# docs/operations.md says what to do about each.
groups:
  - name: pact
    rules:
      - alert: PactDown
        expr: up{job="pact"} == 0 or absent(up{job="pact"})
        for: 1m
        labels: {severity: critical}
        annotations: {summary: The server does not answer.}

      - alert: PactStoreFailed
        expr: pact_store_writable == 0
        labels: {severity: critical}
        annotations: {summary: The store takes no writes.}

      - alert: PactDiskLow
        expr: pact_disk_low == 1
        for: 1m
        labels: {severity: critical}
        annotations: {summary: "Disk space is low, so new work is refused."}

      - alert: PactBlobErrors
        expr: increase(pact_blob_errors_total[10m]) > 0
        labels: {severity: warning}
        annotations: {summary: The blob store has failed.}

      - alert: PactDeadlinesOverdue
        expr: pact_deadline_overdue_seconds > 30
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "A deadline has been due for {{ $value | humanizeDuration }}."}

      - alert: PactPayoutsOld
        expr: pact_pending_oldest_seconds{kind="payouts"} > 900
        for: 1m
        labels: {severity: critical}
        annotations: {summary: "A payout has been pending for {{ $value | humanizeDuration }}."}

      - alert: PactPayoutsBlocked
        expr: pact_blocked_payouts > 0
        for: 1h
        labels: {severity: warning}
        annotations: {summary: "{{ $value }} payouts are owed and cannot be sent."}

      - alert: PactFundingUnresolved
        expr: pact_pending_oldest_seconds{kind="funding_attempts"} > 900
        for: 1m
        labels: {severity: warning}
        annotations: {summary: "A payment has been neither confirmed nor ruled out for {{ $value | humanizeDuration }}."}

      # A rail that has never been read has no balance to judge. PactRailNotReady covers it.
      - alert: PactRailInsolvent
        expr: pact_rail_solvent == 0 and pact_rail_polled_timestamp_seconds > 0
        for: 1m
        labels: {severity: critical}
        annotations: {summary: "The {{ $labels.rail }} escrow holds less than it owes."}

      - alert: PactRailNotReady
        expr: pact_rail_ready == 0 unless pact_rail_held == 1
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "The {{ $labels.rail }} rail takes no new money."}

      - alert: PactRailHeld
        expr: pact_rail_held == 1
        labels: {severity: critical}
        annotations: {summary: "The {{ $labels.rail }} rail is held until it has been reconciled."}

      # A job that keeps failing is tried once a minute. The quick retries after a blip leave the window before this fires.
      - alert: PactEvaluatorFailing
        expr: increase(pact_evaluator_failures_total[5m]) >= 3
        for: 10m
        labels: {severity: warning}
        annotations: {summary: Judging keeps failing.}

      - alert: PactDisputesWaiting
        expr: pact_referred_live_disputes > 0
        for: 1m
        labels: {severity: warning}
        annotations: {summary: "{{ $value }} disputes over live money wait for your verdict."}
