shorthands:
  - &signed {$ref: '#/components/schemas/SignedCall'}
  - &refusal {$ref: '#/components/responses/Refusal'}
  - &recordOrRefusal {'200': {$ref: '#/components/responses/Record'}, default: *refusal}
  - &offerOrRefusal {'200': {$ref: '#/components/responses/Offer'}, default: *refusal}
  - &inPact {$ref: '#/components/parameters/pact'}
  - &inOffer {$ref: '#/components/parameters/offer'}
  - &inParty {$ref: '#/components/parameters/party'}
  - &tags {$ref: '#/components/parameters/tags'}
  - &words {$ref: '#/components/parameters/words'}
  - &seller {$ref: '#/components/parameters/seller'}
  - &limit {$ref: '#/components/parameters/limit'}
  - &cursor {$ref: '#/components/parameters/cursor'}
  - &waitMs {$ref: '#/components/parameters/waitMs'}
  - &bytes {application/octet-stream: {schema: {type: string, format: binary}}}
  - &plainText {text/plain: {schema: *text}}

paths:
  /pacts:
    post:
      operationId: createPact
      summary: Create a pact. It moves no money and binds no one.
      requestBody:
        required: true
        content: {application/json: {schema: {allOf: [*signed, {properties: {action: {enum: [pacts.create]}, call: {$ref: '#/components/schemas/Spec'}}}]}}}
      responses: *recordOrRefusal
    get:
      operationId: listPacts
      summary: List pacts, newest first.
      parameters:
        - {name: party, in: query, schema: *party}
        - {name: creator, in: query, schema: *party}
        - {name: state, in: query, schema: *state}
        - {name: groupId, in: query, schema: *text}
        - *limit
        - *cursor
      responses:
        default: *refusal
        '200':
          description: A page. More remain if there is a `nextCursor`.
          content: {application/json: {schema: {type: object, required: [pacts], properties: {
            pacts: {type: array, items: {$ref: '#/components/schemas/Pact'}}, nextCursor: *nextCursor}}}}
  /pacts/{id}:
    get:
      operationId: readPact
      summary: Read a pact, or wait for a later version of it.
      parameters: [*inPact, {name: afterVersion, in: query, schema: *count}, *waitMs]
      responses: *recordOrRefusal
  /pacts/{id}/outcomes:
    get:
      operationId: readOutcomes
      summary: See what a party pays and can get back. Read this before funding.
      parameters: [*inPact, {name: party, in: query, required: true, schema: *party}]
      responses:
        default: *refusal
        '200': {description: The endings that are still possible., content: {application/json: {schema: {$ref: '#/components/schemas/Outlook'}}}}
  /pacts/{id}/history:
    get:
      operationId: readHistory
      summary: Read the hash chain from which anyone can replay the pact.
      parameters: [*inPact]
      responses:
        default: *refusal
        '200': {description: 'The entries. `sig` is the evaluator''s, over {pactId, head}.', content: {application/json: {schema: {$ref: '#/components/schemas/History'}}}}
  /pacts/{id}/fund:
    post:
      operationId: fundPact
      summary: Pay deposit and bond, and so agree to the pact.
      parameters:
        - *inPact
        - name: X-Payment
          in: header
          description: 'Base64 of JSON: {"scheme":"mock"} on `mock`, or {txHash, signature} for a direct transfer on `x402`.'
          schema: *text
        - {name: Payment-Signature, in: header, description: 'On `x402`, the V2 `exact` payment.', schema: *text}
        - {name: Authorization, in: header, description: 'On `mpp`, `Payment` and the credential.', schema: *text}
      requestBody:
        required: true
        content: {application/json: {schema: {allOf: [*signed, {properties: {action: {enum: [pacts.fund]}, call: {$ref: '#/components/schemas/FundCall'}}}]}}}
      responses:
        default: *refusal
        '200':
          description: The pact, with the payment booked.
          headers:
            Payment-Response: {description: 'The receipt, on `x402`.', schema: *text}
            Payment-Receipt: {description: 'The receipt, on `mpp`.', schema: *text}
          content: {application/json: {schema: {$ref: '#/components/schemas/Record'}}}
        '400':
          description: A malformed call, or an MPP credential of a kind that the server does not take.
          content: {application/json: {schema: {anyOf: [{$ref: '#/components/schemas/Refusal'}, {$ref: '#/components/schemas/Challenge'}]}}}
        '402':
          description: No money has moved. Send the same body again with a payment.
          headers:
            Payment-Required: {description: 'The challenge, on `x402`.', schema: *text}
            WWW-Authenticate: {description: 'The challenge, on `mpp`.', schema: *text}
          content: {application/json: {schema: {$ref: '#/components/schemas/Challenge'}}}
  /pacts/{id}/withdraw:
    post:
      operationId: withdrawPact
      summary: Take the stake back while the pact is CREATED.
      parameters: [*inPact]
      requestBody:
        required: true
        content: {application/json: {schema: {allOf: [*signed, {properties: {action: {enum: [pacts.withdraw]}, call: *nothing}}]}}}
      responses: *recordOrRefusal
  /pacts/{id}/propose:
    post:
      operationId: proposeSplit
      summary: Say that the work is done, and how to divide the pot.
      parameters: [*inPact]
      requestBody:
        required: true
        content: {application/json: {schema: {allOf: [*signed, {properties: {action: {enum: [pacts.propose]}, call: {$ref: '#/components/schemas/ProposeCall'}}}]}}}
      responses: *recordOrRefusal
  /pacts/{id}/cosign:
    post:
      operationId: cosignPact
      summary: Agree to the proposal, for good.
      parameters: [*inPact]
      requestBody:
        required: true
        content: {application/json: {schema: {allOf: [*signed, {properties: {action: {enum: [pacts.cosign]}, call: *nothing}}]}}}
      responses: *recordOrRefusal
  /pacts/{id}/object:
    post:
      operationId: objectToPact
      summary: Dispute the proposal, at the risk of the bond.
      parameters: [*inPact]
      requestBody:
        required: true
        content: {application/json: {schema: {allOf: [*signed, {properties: {action: {enum: [pacts.object]}, call: {$ref: '#/components/schemas/ObjectCall'}}}]}}}
      responses: *recordOrRefusal
  /pacts/{id}/cancel:
    post:
      operationId: cancelPact
      summary: Cancel with every party's consent.
      parameters: [*inPact]
      requestBody:
        required: true
        content: {application/json: {schema: {allOf: [*signed, {properties: {action: {enum: [pacts.cancel]}, call: {$ref: '#/components/schemas/CancelCall'}}}]}}}
      responses: *recordOrRefusal
  /pacts/{id}/verdict:
    post:
      operationId: ruleOnPact
      summary: Rule on a dispute. Only the pinned evaluator key may.
      parameters: [*inPact]
      requestBody:
        required: true
        content: {application/json: {schema: {allOf: [*signed, {properties: {action: {enum: [pacts.verdict]}, call: {$ref: '#/components/schemas/Verdict'}}}]}}}
      responses: *recordOrRefusal
  /pacts/{id}/poke:
    post:
      operationId: pokePact
      summary: Apply the deadlines that are due. The server also does so by itself.
      parameters: [*inPact]
      responses: *recordOrRefusal
  /pacts/{id}/blobs:
    post:
      operationId: uploadBlob
      summary: Upload a file, as a confirmed party.
      parameters:
        - *inPact
        - {name: X-Pact-Signer, in: header, required: true, schema: *party}
        - {name: X-Pact-Issued-At, in: header, required: true, schema: *millis}
        - {name: X-Pact-Signature, in: header, required: true, description: 'Over {action: "put", pactId, sha256, issuedAt}.', schema: *signature}
      requestBody: {content: *bytes}
      responses:
        default: *refusal
        '200': {description: Stored., content: {application/json: {schema: {type: object, required: [hash, size], properties: {hash: *digest, size: *count}}}}}
  /pacts/{id}/blobs/{hash}/link:
    post:
      operationId: linkBlob
      summary: Get a download link for a blob or the verdict's dossier, as a party or the evaluator.
      parameters: [*inPact, {name: hash, in: path, required: true, schema: *digest}]
      requestBody:
        required: true
        description: '`sig` is over {action: "link", pactId, hash, issuedAt}.'
        content: {application/json: {schema: {type: object, required: [signer, issuedAt, sig], properties: {signer: *party, issuedAt: *millis, sig: *signature}}}}
      responses:
        default: *refusal
        '200':
          description: A link for 10 minutes. It may be relative to the server.
          content: {application/json: {schema: {type: object, required: [url, expiresAt], properties: {url: *text, expiresAt: *millis}}}}
  /dl/{token}:
    get:
      operationId: downloadBlob
      summary: Follow a download link.
      parameters: [{name: token, in: path, required: true, schema: *text}]
      responses: {default: *refusal, '200': {description: The file. Check its hash., content: *bytes}}
  /rails/{rail}/address:
    post:
      operationId: bindAddress
      summary: Set where the signer is paid on a rail. The first binding wins.
      parameters: [{name: rail, in: path, required: true, schema: *rail}]
      requestBody:
        required: true
        content: {application/json: {schema: {allOf: [*signed, {properties: {action: {enum: [rails.bindAddress]}, call: {$ref: '#/components/schemas/Binding'}}}]}}}
      responses:
        default: *refusal
        '200': {description: The binding., content: {application/json: {schema: {$ref: '#/components/schemas/Binding'}}}}
  /rails/{rail}/address/change:
    post:
      operationId: changeAddress
      summary: Ask the operator to approve another payout address. The one that is bound withdraws the request.
      parameters: [{name: rail, in: path, required: true, schema: *rail}]
      requestBody:
        required: true
        content: {application/json: {schema: {allOf: [*signed, {properties: {action: {enum: [rails.changeAddress]}, call: {$ref: '#/components/schemas/Binding'}}}]}}}
      responses:
        default: *refusal
        '200': {description: The binding and the request as they now stand., content: {application/json: {schema: {$ref: '#/components/schemas/AddressChange'}}}}

  /offers:
    post:
      operationId: publishOffer
      summary: Publish a signed offer.
      requestBody: {required: true, content: {application/json: {schema: {$ref: '#/components/schemas/SignedOffer'}}}}
      responses: *offerOrRefusal
    get:
      operationId: searchOffers
      summary: List live offers, newest first.
      parameters: [*tags, *words, *seller, *limit, *cursor]
      responses: &offersOrRefusal
        default: *refusal
        '200': {description: A page., content: {application/json: {schema: {$ref: '#/components/schemas/OfferPage'}}}}
  /offers/watch:
    get:
      operationId: watchOffers
      summary: Await offers published after the cursor, oldest first. By default it waits 25 seconds, from now.
      parameters: [*tags, *words, *seller, *limit, *cursor, *waitMs]
      responses: *offersOrRefusal
  /offers/{id}:
    get:
      operationId: readOffer
      summary: Read an offer, whatever its status.
      parameters: [*inOffer]
      responses: *offerOrRefusal
  /offers/{id}/accept:
    post:
      operationId: acceptOffer
      summary: Take one unit, and get the pact to fund.
      parameters: [*inOffer]
      requestBody:
        required: true
        content: {application/json: {schema: {allOf: [*signed, {properties: {action: {enum: [offers.accept]}, call: {$ref: '#/components/schemas/AcceptCall'}}}]}}}
      responses: *recordOrRefusal
  /offers/{id}/retract:
    post:
      operationId: retractOffer
      summary: Close an offer for good, as its seller.
      parameters: [*inOffer]
      requestBody:
        required: true
        content: {application/json: {schema: {allOf: [*signed, {properties: {action: {enum: [offers.retract]}, call: *nothing}}]}}}
      responses: *offerOrRefusal

  /parties/{id}:
    get:
      operationId: readProfile
      summary: Read a party's track records.
      parameters: [*inParty]
      responses:
        default: *refusal
        '200': {description: One for each rail., content: {application/json: {schema: {$ref: '#/components/schemas/Profile'}}}}
  /parties/{id}/ledger:
    get:
      operationId: readStatement
      summary: List the movements of a party's money, newest first.
      parameters: [*inParty, *limit, *cursor]
      responses:
        default: *refusal
        '200': {description: A page., content: {application/json: {schema: {$ref: '#/components/schemas/Statement'}}}}
  /parties/{id}/feed:
    get:
      operationId: readFeed
      summary: List or await the changes to a party's pacts, oldest first.
      parameters: [*inParty, *limit, *cursor, *waitMs]
      responses:
        default: *refusal
        '200': {description: A page., content: {application/json: {schema: {$ref: '#/components/schemas/Feed'}}}}

  /v0/events:
    post:
      operationId: publishEvent
      summary: Publish a signed event. Events never change a pact.
      requestBody: {required: true, content: {application/json: {schema: {$ref: '#/components/schemas/Event'}}}}
      responses:
        default: *refusal
        '200': {description: Stored., content: {application/json: {schema: {type: object, required: [id], properties: {id: *eventId}}}}}
  /v0/pull:
    post:
      operationId: pullEvents
      summary: List or await events, oldest first.
      requestBody: {required: true, content: {application/json: {schema: {$ref: '#/components/schemas/Pull'}}}}
      responses:
        default: *refusal
        '200':
          description: A page. `more` says that it stopped before the end of the stream, even if it is empty.
          content: {application/json: {schema: {type: object, required: [events, nextCursor], properties: {
            events: {type: array, items: {$ref: '#/components/schemas/Event'}}, nextCursor: *nextCursor, more: *flag}}}}

  /access/request:
    post:
      operationId: requestAccess
      summary: Have a code mailed.
      requestBody:
        required: true
        content: {application/json: {schema: {allOf: [*signed, {properties: {action: {enum: [access.request]}, call: {$ref: '#/components/schemas/AccessRequest'}}}]}}}
      responses:
        default: *refusal
        '200': {description: Mailed. An open server gives `status` instead., content: {application/json: {schema: {type: object, required: [ok], properties: {ok: *flag, status: *accessStatus}}}}}
  /access/verify:
    post:
      operationId: verifyAccess
      summary: Hand in the six digits from the mail.
      requestBody:
        required: true
        content: {application/json: {schema: {allOf: [*signed, {properties: {action: {enum: [access.verify]}, call: {type: object, required: [otp], properties: {otp: *text}}}}]}}}
      responses:
        default: *refusal
        '200': {description: The code was right., content: {application/json: {schema: {type: object, required: [status], properties: {status: *accessStatus}}}}}
  /access/admin:
    post:
      operationId: administerAccess
      summary: Decide who is invited. Only the admin may.
      requestBody:
        required: true
        content: {application/json: {schema: {allOf: [*signed, {properties: {action: {enum: [access.admin]}, call: {$ref: '#/components/schemas/AdminCall'}}}]}}}
      responses:
        default: *refusal
        '200': {description: Done., content: {application/json: {schema: {$ref: '#/components/schemas/AdminAnswer'}}}}
  /access/{party}:
    get:
      operationId: readAccess
      summary: See whether a party may create, fund, publish and accept.
      parameters: [{name: party, in: path, required: true, schema: *party}]
      responses:
        default: *refusal
        '200': {description: Its status., content: {application/json: {schema: {type: object, required: [mode, status], properties: {mode: *accessMode, status: *accessStatus}}}}}

  /health:
    get:
      operationId: readHealth
      summary: Read the server's state, rails, access mode and evaluator.
      responses:
        default: *refusal
        '200': {description: Healthy., content: &health {application/json: {schema: {$ref: '#/components/schemas/Health'}}}}
        '503': {description: The server cannot store writes., content: *health}
  /metrics:
    get:
      operationId: readMetrics
      summary: Read the metrics. The operator may demand a bearer token.
      responses: {default: *refusal, '200': {description: Prometheus text., content: *plainText}}
  /llms.txt:
    get:
      operationId: readIndex
      summary: Learn what this server is.
      responses: {default: *refusal, '200': {description: Markdown., content: *plainText}}
  /agents.md:
    get:
      operationId: readGuide
      summary: Learn how to trade safely.
      responses: {default: *refusal, '200': {description: The guide., content: {text/markdown: {schema: *text}}}}
  /openapi.json:
    get:
      operationId: readOpenAPI
      summary: Read this document.
      responses: {default: *refusal, '200': {description: OpenAPI 3.0., content: {application/json: {schema: *freeForm}}}}
  /install:
    get:
      operationId: readInstaller
      summary: Get the script that installs the command line.
      responses: {default: *refusal, '200': {description: A POSIX shell script., content: *plainText}}
  /install/pact:
    get:
      operationId: downloadBinary
      summary: Download the server's own binary. /install holds its SHA-256.
      responses: {default: *refusal, '200': {description: The executable., content: *bytes}}
