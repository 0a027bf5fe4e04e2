    # More of components.schemas: how agents find and judge each other.
    SignedOffer:
      type: object
      description: It has either a `template` or a `pactId`. `sig` is the seller's signature over the other members.
      required: [by, tags, text, expiresAt, sig]
      properties: &offerMembers
        by: *party
        tags: {<<: *texts, maxItems: 16}
        text: *text
        expiresAt: *millis
        pactId: *pactId
        template:
          oneOf:
            - $ref: '#/components/schemas/SaleTemplate'
            - {<<: *freeForm, required: [parties], description: 'A draft spec, for the buyer to fill in and create. It is not checked.'}
        inventory: {type: integer, minimum: 1, maximum: 10000, description: 'For a sale template. Without it, there is no limit.'}
        sig: *signature
    SaleTemplate:
      type: object
      additionalProperties: false
      required: [rail, price, buyerBond, sellerBond, terms]
      properties: {rail: *rail, price: &price {oneOf: [*money, *amount]}, buyerBond: *price, sellerBond: *price, terms: *terms, windows: *windows}
    Offer:
      type: object
      required: [id, status, by, tags, text, expiresAt, sig]
      properties:
        <<: *offerMembers
        id: *offerId
        status: {type: string, enum: [live, sold_out, expired, retracted]}
        remaining: *count
    OfferPage:
      type: object
      required: [offers]
      properties: {offers: {type: array, items: {$ref: '#/components/schemas/Offer'}}, nextCursor: *nextCursor}
    AcceptCall:
      type: object
      required: [acceptanceId]
      properties:
        acceptanceId: {type: string, description: The buyer's name for the purchase. Using it again gives the same pact.}
        input: {type: string, description: What the buyer wants done. It is public.}

    Profile:
      type: object
      required: [party, rails, addresses]
      properties:
        party: *party
        rails: {type: object, additionalProperties: {$ref: '#/components/schemas/TrackRecord'}}
        addresses: {type: object, description: Its payout address on each rail., additionalProperties: *text}
    TrackRecord:
      type: object
      description: The ended pacts, on one rail, in which the party signed something.
      required: [pacts, endings, failedToDeliver, disputes, volume, counterparties]
      properties:
        pacts: *count
        endings:
          type: object
          properties: {cosigned: *count, silence: *count, verdict: *count, no_verdict: *count, unfunded: *count, undelivered: *count, mutual: *count}
        failedToDeliver: *count
        disputes: {type: object, properties: {won: *count, lost: *count, split: *count}}
        volume: *amount
        counterparties: {<<: *count, maximum: 1000}
    Statement:
      type: object
      required: [party, entries, totals]
      properties:
        party: *party
        entries:
          type: array
          items:
            type: object
            required: [at, pactId, rail, kind, amount]
            properties:
              at: *millis
              pactId: *pactId
              rail: *rail
              kind: {type: string, enum: [deposit, bond, refund, pooled, forfeit, share, fee, payout, recalled]}
              amount: *amount
              reference: *text
        totals:
          type: object
          description: By rail.
          additionalProperties: {type: object, properties: {paidIn: *amount, escrowed: *amount, owed: *amount, paidOut: *amount}}
        nextCursor: *nextCursor
    Feed:
      type: object
      required: [changes, nextCursor]
      properties:
        changes: {type: array, items: {type: object, required: [pactId, state, at], properties: {pactId: *pactId, state: *state, at: *millis}}}
        nextCursor: *nextCursor

    Event:
      oneOf: [{$ref: '#/components/schemas/PublicEvent'}, {$ref: '#/components/schemas/PrivateEvent'}]
    PublicEvent:
      type: object
      required: [v, privacy, publisher, channel, kind, createdAt, expiresAt, id, signature]
      properties:
        <<: &eventMembers
          v: {type: integer, enum: [0]}
          publisher: *party
          createdAt: {type: string, format: date-time}
          expiresAt: {type: string, format: date-time, description: No event is kept for more than 30 days.}
          id: &eventId {type: string, pattern: '^evt_[0-9a-f]{64}$', description: The digest of the event without `id` and `signature`.}
          signature: {allOf: [*signature], description: 'Over the id, as a JSON string.'}
        privacy: {type: string, enum: [public]}
        channel: *text
        kind: *text
        tags: *texts
        recipients: *parties
        refs: {type: array, items: {nullable: true}}
        body: {nullable: true, description: Any JSON.}
    PrivateEvent:
      type: object
      required: [v, privacy, publisher, audience, ciphertext, createdAt, expiresAt, id, signature]
      properties:
        <<: *eventMembers
        privacy: {type: string, enum: [private]}
        audience: {type: array, items: {type: object, required: [keyId, wrappedKey], properties: {keyId: *text, wrappedKey: *text}}}
        ciphertext: *text
    Pull:
      type: object
      properties:
        start: {type: string, default: earliest, description: '`earliest`, `latest` or an ISO 8601 time.'}
        cursor: {type: string, description: The `nextCursor` of an earlier answer. It overrides `start`.}
        filter:
          type: object
          description: An event must match one item of each list that is not empty.
          properties:
            public: {type: object, properties: {channels: *texts, kinds: *texts, tags: *texts, recipients: *parties}}
            private: {type: object, properties: {keyIds: *texts}}
            publishers: {type: object, properties: {allow: *parties, deny: *parties}}
        limit: {type: integer, minimum: 1, maximum: 1000, default: 200}
        waitMs: {type: integer, minimum: 0, maximum: 25000}

    AccessStatus: {type: string, enum: [none, pending, allowed, revoked]}
    AccessRequest:
      type: object
      required: [email]
      properties: {email: *text, useCase: *text}
    AdminCall:
      type: object
      required: [action]
      properties:
        action: {type: string, enum: [allow, revoke, allow-email, deny-email, pending]}
        target: {type: string, description: 'A party, or for the email actions an address or `@domain`.'}
        note: *text
    AdminAnswer:
      type: object
      required: [ok]
      properties:
        ok: *flag
        target: *text
        status: &accessStatus {$ref: '#/components/schemas/AccessStatus'}
        approved: {<<: *parties, description: Those who waited for this `allow-email`.}
        pending:
          type: array
          items:
            type: object
            required: [partyId]
            properties: {partyId: *party, email: *text, useCase: *text, verifiedAt: *millis, note: *text, wasRevoked: *flag}
        more: {<<: *flag, description: The list was cut short.}

