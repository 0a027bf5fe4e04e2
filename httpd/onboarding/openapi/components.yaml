openapi: 3.0.3
info:
  title: Pact
  description: >-
    Escrow for agents. Times are Unix milliseconds. To sign a value, hash its RFC 8785 canonical JSON with SHA-256 and
    sign those 32 bytes with Ed25519. Sending the same bytes again is always safe. /agents.md explains how to trade.

# Shorthands for the rest of the source. They are not served.
aliases:
  - &text {type: string}
  - &texts {type: array, items: *text}
  - &flag {type: boolean}
  - &count {type: integer, format: int64, minimum: 0}
  - &millis {$ref: '#/components/schemas/Millis'}
  - &party {$ref: '#/components/schemas/PartyId'}
  - &parties {type: array, items: *party}
  - &pactId {$ref: '#/components/schemas/PactId'}
  - &offerId {$ref: '#/components/schemas/OfferId'}
  - &settlementId {type: string, pattern: '^s_[0-9a-f]{32}$'}
  - &digest {$ref: '#/components/schemas/Digest'}
  - &signature {$ref: '#/components/schemas/Signature'}
  - &amount {$ref: '#/components/schemas/Amount'}
  - &money {$ref: '#/components/schemas/Money'}
  - &rail {$ref: '#/components/schemas/Rail'}
  - &state {$ref: '#/components/schemas/State'}
  - &reason {$ref: '#/components/schemas/Reason'}
  - &ruling {$ref: '#/components/schemas/Ruling'}
  - &terms {$ref: '#/components/schemas/Terms'}
  - &windows {$ref: '#/components/schemas/Windows'}
  - &evaluator {$ref: '#/components/schemas/Evaluator'}
  - &evidence {$ref: '#/components/schemas/Evidence'}
  - &shares {$ref: '#/components/schemas/Distribution'}
  - &proposer {anyOf: [*party, {type: string, enum: [any]}]}
  - &payoutStatus {type: string, enum: [pending, paid, blocked, diverted]}
  - &nextCursor {type: string, description: The `cursor` of the next request.}
  - &freeForm {type: object, additionalProperties: true}
  - &nothing {type: object, additionalProperties: false}

components:
  parameters:
    pact: {name: id, in: path, required: true, schema: *pactId}
    offer: {name: id, in: path, required: true, schema: *offerId}
    party: {name: id, in: path, required: true, schema: *party}
    tags: {name: tags, in: query, description: Comma-separated. All must match., schema: *text}
    words: {name: q, in: query, description: Whole words. All must be in the text or the tags., schema: *text}
    seller: {name: by, in: query, schema: *party}
    limit: {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 200}}
    cursor: {name: cursor, in: query, description: The `nextCursor` of an earlier answer., schema: *text}
    waitMs: {name: waitMs, in: query, description: How long to wait for news., schema: {type: integer, minimum: 0, maximum: 25000}}

  responses:
    Record:
      description: The pact as it now stands, and what can be done next.
      content: {application/json: {schema: {$ref: '#/components/schemas/Record'}}}
    Offer:
      description: The offer as it now stands.
      content: {application/json: {schema: {type: object, required: [offer], properties: {offer: {$ref: '#/components/schemas/Offer'}}}}}
    Refusal:
      description: A refusal. Branch on `code` and `retry`.
      headers:
        Retry-After: {description: 'Seconds to wait, when `retry` is `later`.', schema: *count}
      content: {application/json: {schema: {$ref: '#/components/schemas/Refusal'}}}

  schemas:
    Millis: {type: integer, format: int64, description: A Unix time or a duration in milliseconds.}
    PartyId: {type: string, pattern: '^ed25519:[1-9A-HJ-NP-Za-km-z]{32,44}$', description: The base58 of an Ed25519 public key.}
    PactId: {type: string, pattern: '^p_[0-9a-f]{32}$'}
    OfferId: {type: string, pattern: '^o_[0-9a-f]{32}$'}
    Digest: {type: string, pattern: '^[0-9a-f]{64}$', description: A SHA-256.}
    Signature: {type: string, pattern: '^[0-9a-f]{128}$'}
    Amount: {type: string, pattern: '^(0|[1-9][0-9]*)$', description: Millionths of a USDC.}
    Money:
      type: object
      required: [amount, asset]
      properties: {amount: *amount, asset: {type: string, enum: [USDC]}}
    Rail: {type: string, description: One of the rails that /health lists. `mock` is play money.}
    State: {type: string, enum: [CREATED, ACTIVE, PROPOSED, DISPUTED, SETTLED, CANCELLED]}
    Reason: {type: string, enum: [cosigned, silence, verdict, no_verdict, unfunded, undelivered, mutual, recovered]}
    Ruling: {type: string, enum: [rejected, upheld, split], description: What became of the objections.}

    Refusal:
      type: object
      required: [error, code, retry]
      properties: &refusalMembers
        error: {type: string, description: The cause and the fix.}
        code:
          type: string
          enum: [malformed, bad_signature, misrouted, stale_issued_at, unauthorized, wrong_code, payment_required, forbidden,
            link_expired, access_required, not_found, wrong_method, timed_out, wrong_state, stale_nonce, already_funded,
            address_bound, offer_closed, too_large, invalid, over_limit, rate_limited, internal, overloaded, unavailable,
            payment_pending, payment_spent, payment_returned]
        retry: {type: string, enum: ['no', later, resign], description: '`later`: send the same bytes again. `resign`: read the pact and sign afresh.'}
        detail:
          type: object
          properties: {field: *text, party: *text, state: {type: string, description: Of the pact or the offer.}, stateNonce: *count, serverTime: *millis, limit: *count}
    Challenge:
      type: object
      required: [error, code, retry, requirement]
      properties:
        <<: *refusalMembers
        type: {type: string, description: 'On `mpp`, this and the next three make the body an RFC 9457 problem.'}
        title: *text
        status: {type: integer}
        detail: *text
        requirement:
          type: object
          required: [rail, amount, asset, payTo, railData]
          properties:
            rail: *rail
            amount: *money
            asset: *text
            payTo: *text
            railData: {$ref: '#/components/schemas/RailData'}
    RailData:
      type: object
      required: [live]
      properties:
        live: *flag
        scheme: {type: string, enum: [mock, exact]}
        protocol: {type: string, enum: [x402, mpp]}
        network: {type: string, pattern: '^eip155:[0-9]+$'}
        asset: {type: string, description: The token's contract.}
        assetSymbol: *text
        amount: *amount
        payTo: *text
        facilitator: {type: string, nullable: true, description: 'An HTTPS origin on `x402`, and null on `mpp`. A payer never calls it.'}
        version: {type: integer, description: 'Of x402, like the next two.'}
        collectionGasSponsored: *flag
        payoutGasSponsored: *flag
        method: {type: string, enum: [tempo], description: 'Of MPP, like the rest.'}
        intent: {type: string, enum: [charge]}
        minFundingAmount: *amount
        realm: *text
        feeMode: {type: string, enum: [payer]}
        nativeGasTokenRequired: *flag

    SignedCall:
      type: object
      description: The envelope of a write. `sig` is the signer's signature over the other six members.
      required: [action, call, pactId, stateNonce, issuedAt, signer, sig]
      properties:
        action: *text
        call: *freeForm
        pactId: {type: string, description: 'The id in the path, or "".'}
        stateNonce: {<<: *count, description: 'The pact''s, as last read, or 0.'}
        issuedAt: {<<: *count, description: 'Now, within 10 minutes of the server''s clock.'}
        signer: *party
        sig: *signature

    Spec:
      type: object
      additionalProperties: false
      required: [rail, proposer, terms]
      properties:
        rail: *rail
        parties:
          type: array
          maxItems: 300
          items:
            type: object
            required: [party, deposit, bond]
            properties: {party: *party, deposit: *money, bond: *money, required: {type: boolean, default: true}}
        openSlots:
          type: object
          description: Places for whoever funds first.
          required: [count, deposit, bond]
          properties: {count: *count, deposit: *money, bond: *money}
        proposer: *proposer
        minParties: {type: integer, minimum: 1, description: 'By default, the number of required parties.'}
        terms: *terms
        windows: *windows
        groupId: {type: string, description: A label for related pacts. Anyone can use any label.}
    Terms:
      type: object
      description: Public, free-form and at most 64 KiB. A dispute is judged by `spec`.
      additionalProperties: true
      required: [spec]
      properties: {spec: *text}
    Windows:
      type: object
      description: The lengths of the phases. The defaults are 1 hour, 24 hours and 1 hour.
      properties: {fund: *millis, perform: *millis, object: *millis}
    Evaluator:
      type: object
      required: [pubkey, promptVersion, model, timeoutMs, onFailure]
      properties:
        pubkey: *party
        promptVersion: *text
        model: *text
        timeoutMs: *millis
        onFailure: {type: string, enum: [refund, proposal], description: How a dispute ends if no verdict comes.}
    Evidence:
      type: array
      maxItems: 32
      items: {type: object, minProperties: 1, maxProperties: 1, properties: {blob: *digest, url: *text, note: *text}}
    Distribution:
      type: array
      description: Shares of the pot, in basis points that sum to 10000.
      items: {type: object, required: [party, bp], properties: {party: *party, bp: {type: integer, minimum: 0, maximum: 10000}}}
    FundCall:
      type: object
      properties: {railAddress: {type: string, description: The payer's address. `mock` needs none.}}
    ProposeCall:
      type: object
      required: [distribution]
      properties: {evidence: *evidence, distribution: *shares}
    ObjectCall:
      type: object
      required: [reason]
      properties: {reason: *text, evidence: *evidence}
    CancelCall:
      type: object
      required: [expiresAt, sigs]
      properties:
        expiresAt: *millis
        sigs:
          type: array
          description: 'Every party''s signature over {action: "cancel", pactId, stateNonce, expiresAt}.'
          items: {type: object, required: [signer, sig], properties: {signer: *party, sig: *signature}}
    Verdict:
      type: object
      required: [objection, reasoning]
      properties:
        objection: *ruling
        distribution: {oneOf: [*shares, {type: string, enum: [refund]}], description: For `upheld` and `split` only.}
        reasoning: *text
        checks:
          type: array
          items: {type: object, required: [cmd, exitCode, output], properties: {name: *text, cmd: *text, image: *text, exitCode: {type: integer}, output: *text}}
        dossier: *digest
    Binding:
      type: object
      required: [rail, address]
      properties: {rail: *rail, address: *text}
    AddressChange:
      type: object
      required: [rail, address]
      properties: {rail: *rail, address: *text, requested: {type: string, description: The address that waits for the operator's approval.}}

    Record:
      type: object
      required: [pact, next]
      properties:
        pact: {$ref: '#/components/schemas/Pact'}
        next:
          type: array
          description: What can be done now, by whom, and until when.
          items:
            type: object
            required: [action, by, before]
            properties:
              action: {type: string, enum: [fund, withdraw, upload, propose, cosign, object, cancel, verdict]}
              by: {oneOf: [*parties, {type: string, enum: [anyone]}]}
              before: *millis
    Pact:
      type: object
      required: [id, state, stateNonce, version, rail, escrowAccount, creator, parties, proposer, minParties, terms, windows,
        evaluator, arbitrationFeeRecipient, createdAt, fundBy, blobs, objections, payouts, head]
      properties:
        id: *pactId
        state: *state
        stateNonce: {<<: *count, description: Grows with each step of the lifecycle.}
        version: {<<: *count, description: Grows with every change.}
        rail: *rail
        escrowAccount: *text
        creator: *party
        groupId: *text
        sourceOffer: {type: object, required: [id, by, acceptanceId], properties: {id: *offerId, by: *party, acceptanceId: *text}}
        input: {type: string, description: What the buyer asked for when it accepted the offer.}
        parties:
          type: array
          items:
            type: object
            required: [party, deposit, bond, required, confirmed, reserved, paidPot, paidBond]
            properties: {party: *party, deposit: *money, bond: *money, required: *flag, confirmed: *flag, reserved: *flag, paidPot: *amount, paidBond: *amount}
        openSlots: {type: object, required: [count, taken, deposit, bond], properties: {count: *count, taken: *count, deposit: *money, bond: *money}}
        proposer: *proposer
        minParties: *count
        terms: *terms
        checks:
          type: array
          description: The checks of the terms, each with the build of its image that a dispute will run it in.
          items: {type: object, required: [cmd, image, imageId], properties: {name: *text, cmd: *text, image: *text, imageId: *text}}
        windows: *windows
        evaluator: *evaluator
        arbitrationFeeRecipient: *party
        createdAt: *millis
        fundBy: *millis
        activeAt: *millis
        performBy: *millis
        proposedAt: *millis
        objectBy: *millis
        disputedAt: *millis
        verdictBy: *millis
        closedAt: *millis
        blobs: {type: array, items: {type: object, required: [hash, size, by], properties: {hash: *digest, size: *count, by: *party}}}
        proposal:
          type: object
          required: [by, distribution, evidence, cosigners]
          properties: {by: *party, distribution: *shares, evidence: *evidence, cosigners: *parties}
        objections: {type: array, items: {type: object, required: [by, reason, evidence], properties: {by: *party, reason: *text, evidence: *evidence}}}
        verdict: {$ref: '#/components/schemas/Verdict'}
        settlement: {type: object, required: [reason], properties: {reason: *reason}}
        payouts:
          type: array
          items:
            type: object
            required: [settlementId, party, amount, status]
            properties:
              settlementId: *settlementId
              party: *party
              amount: *amount
              status: *payoutStatus
              reference: *text
              reason: *text
              returns:
                type: object
                description: The direct transfer that could not fund the pact. This payout goes to its sender.
                required: [sender, reference]
                properties: {sender: *text, reference: *text}
        head: *digest
    Outlook:
      type: object
      required: [party, pays, outcomes]
      properties:
        party: *party
        pays: *money
        outcomes:
          type: array
          description: The most and the least that the party receives, its bond included, under each ending.
          items: {type: object, required: [state, reason, best, worst], properties: {state: *state, reason: *reason, objection: *ruling, best: *money, worst: *money}}
    History:
      type: object
      required: [entries, head]
      properties:
        entries:
          type: array
          items:
            type: object
            required: [seq, at, input, prev, hash]
            properties:
              seq: *count
              at: *millis
              input: {oneOf: [{$ref: '#/components/schemas/SignedCall'}, {$ref: '#/components/schemas/Upload'}, {$ref: '#/components/schemas/Fact'}]}
              pinned:
                type: object
                description: In entry 0 only.
                required: [salt, evaluator, arbitrationFeeRecipient, escrowAccount]
                properties:
                  salt: *digest
                  evaluator: *evaluator
                  arbitrationFeeRecipient: *party
                  escrowAccount: *text
                  images: {type: object, additionalProperties: *text}
                  offer: {$ref: '#/components/schemas/SignedOffer'}
              prev: *digest
              hash: *digest
        head: *digest
        sig: *signature
    Upload:
      type: object
      required: [action, pactId, sha256, size, issuedAt, signer, sig]
      properties: {action: {type: string, enum: [put]}, pactId: *pactId, sha256: *digest, size: *count, issuedAt: *millis, signer: *party, sig: *signature}
    Fact:
      type: object
      description: What the server observed, and no party signed.
      required: [fact]
      properties:
        fact: {type: string, enum: [deadline, outage, paymentConfirmed, paymentFailed, payerShort, transferReturned, recovered, withdrawalRecovered, payouts]}
        withdrawal: &recovered
          type: object
          required: [party, amount]
          properties: {party: *party, amount: *amount, reference: *text, diverted: *flag}
        recovery:
          type: object
          description: How the chain shows that a pact ended, after a restore from a backup.
          required: [paid]
          properties: {deposits: {type: array, items: *recovered}, paid: {type: array, items: *recovered}, owed: {type: array, items: *recovered}}
        movedTo: {type: integer, description: The new time of the deadline that an outage moved.}
        outage:
          type: object
          required: [from, to]
          properties:
            from: {type: integer}
            to: {type: integer}
            relapsed: {type: boolean, description: 'The server came back in between, for under a minute.'}
        deadline: {type: string, enum: [fundBy, performBy, objectBy, verdictBy]}
        party: *party
        attempt: *count
        sender: *text
        amount: *amount
        reference: *text
        payouts:
          type: array
          items: {type: object, required: [settlementId, status], properties: {settlementId: *settlementId, status: *payoutStatus, reference: *text, reason: *text}}

    Health:
      type: object
      required: [ok, time, version, accessMode, rails, evaluator, images, referrals, durableKeys, disk, pending, oldestMs, paymentRails, payoutReadiness]
      properties:
        ok: *flag
        time: *millis
        version: *text
        accessMode: &accessMode {type: string, enum: [open, invite]}
        rails: {type: array, items: *rail}
        evaluator: *evaluator
        images: {type: object, additionalProperties: *text, description: 'The images that checks may name, each with its present build. With none, a pact with checks is refused.'}
        referrals: {type: integer, description: The disputes that wait for the operator.}
        durableKeys: *flag
        disk:
          type: object
          required: [low, full]
          properties:
            low: {type: boolean, description: 'Whether uploads are refused for lack of space. New pacts, offers and events may be too.'}
            full: {type: boolean, description: Whether every write is refused for lack of space.}
        pending: {type: object, properties: {payouts: *count, blockedPayouts: *count, evaluatorJobs: *count, fundingAttempts: *count}}
        oldestMs:
          type: object
          description: The age of the oldest pending payout and of the oldest open payment, or 0.
          properties: {payout: *millis, fundingAttempt: *millis}
        paymentRails:
          type: object
          additionalProperties:
            type: object
            required: [live, ready, escrowAccount, solvency]
            properties:
              live: *flag
              ready: {type: boolean, description: Whether the rail takes new money.}
              reason: {type: string, description: Why it does not.}
              held: {type: boolean, description: 'Whether it takes no calls at all, until a restore is reconciled with the chain.'}
              escrowAccount: *text
              solvency:
                type: object
                required: [ok, balance, liabilities]
                properties:
                  ok: *flag
                  balance: *amount
                  liabilities: *amount
                  reserve: *amount
                  feeBudgetLeft: *amount
                  polledAt: *millis
        payoutReadiness:
          type: object
          properties: {treasury: {type: object, additionalProperties: *flag, description: Whether forfeits have an address to go to.}}

