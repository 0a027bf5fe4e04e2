package wire

// The signed statements that travel outside a SignedCall.

// The headers that sign an upload, and the one that pays on the mock rail.
const (
	HeaderSigner    = "X-Pact-Signer"
	HeaderIssuedAt  = "X-Pact-Issued-At"
	HeaderSignature = "X-Pact-Signature"
	HeaderPayment   = "X-Payment"
)

// ActionPut is the action that an upload's signature covers.
const ActionPut Action = "put"

type statement struct {
	Action     Action  `json:"action,omitzero"`
	PactID     string  `json:"pactId"`
	SHA256     *Digest `json:"sha256,omitzero"`
	Hash       *Digest `json:"hash,omitzero"`
	Head       *Digest `json:"head,omitzero"`
	IssuedAt   *Millis `json:"issuedAt,omitzero"`
	ExpiresAt  *Millis `json:"expiresAt,omitzero"`
	StateNonce *uint64 `json:"stateNonce,omitzero"`
}

func (s statement) digest() Digest { return Sum(MustCanonical(s)) }

// PutDigest is what a party signs to upload a blob.
func PutDigest(pactID string, blob Digest, issuedAt Millis) Digest {
	return statement{Action: ActionPut, PactID: pactID, SHA256: &blob, IssuedAt: &issuedAt}.digest()
}

// LinkDigest is what a party signs to get a download link.
func LinkDigest(pactID string, blob Digest, issuedAt Millis) Digest {
	return statement{Action: "link", PactID: pactID, Hash: &blob, IssuedAt: &issuedAt}.digest()
}

// CancelDigest is what every party signs to agree to a cancellation.
func CancelDigest(pactID string, stateNonce uint64, expiresAt Millis) Digest {
	return statement{Action: "cancel", PactID: pactID, StateNonce: &stateNonce, ExpiresAt: &expiresAt}.digest()
}

// HeadDigest is what the evaluator key signs to vouch for a history.
func HeadDigest(pactID string, head Digest) Digest {
	return statement{PactID: pactID, Head: &head}.digest()
}

// LinkRequest asks for a download link. Sig is over LinkDigest.
type LinkRequest struct {
	Signer   PartyID   `json:"signer"`
	IssuedAt Millis    `json:"issuedAt"`
	Sig      Signature `json:"sig"`
}

// Link is where a blob can be downloaded for a while. URL may be relative to the server.
type Link struct {
	URL       string `json:"url"`
	ExpiresAt Millis `json:"expiresAt"`
}

// Stored is the answer to an upload.
type Stored struct {
	Hash Digest `json:"hash"`
	Size int64  `json:"size"`
}

// Address is a payout address on some rail.
type Address string

// Binding is the call and the answer of rails.bindAddress.
type Binding struct {
	Rail    Rail    `json:"rail"`
	Address Address `json:"address"`
}
