// Package vault admits uploads to pacts hands out links to them, and deletes what has expired.
package vault

import (
	"io"
	"sync/atomic"

	"pact/actors/pacts"
	"pact/engine"
	"pact/engine/refusal"
	"pact/engine/wire"
	"pact/persistence"
	"pact/persistence/blobs"
)

// maxUnverifiedBlobs bounds, in largest blobs, the bytes on disk whose signature is not checked yet.
const maxUnverifiedBlobs = 4

// Vault runs on the caller's goroutine, so that no pact waits for a slow upload.
type Vault struct {
	Pacts  *pacts.Registry
	Store  persistence.Store
	Blobs  *blobs.Store
	Verify wire.Verifier
	Clock  wire.Clock
	// LinkSecret signs download links. It is durable, so they outlive a restart.
	LinkSecret wire.Digest

	MaxBlobBytes   int64
	MockBlobBudget int64

	inFlight atomic.Int64
}

// Upload stores body for a pact. claim has all but the hash; its Size is negative if unknown.
// admit may refuse the upload once its signature has been checked.
func (v *Vault) Upload(id wire.PactID, claim engine.Upload, body io.Reader, admit func(signed wire.Digest) error) (wire.Stored, error) {
	snapshot, err := v.Pacts.Current(id)
	if err != nil {
		return wire.Stored{}, err
	}
	if err := v.Store.Held(snapshot.Pact.Rail); err != nil {
		return wire.Stored{}, err
	}
	if err := snapshot.Pact.AdmitUpload(claim.Signer, claim.IssuedAt, v.Clock()); err != nil {
		return wire.Stored{}, err
	}
	meter := &meter{vault: v, body: body, budgeted: !snapshot.Pact.Rail.Live() && !mayRepeat(snapshot.Pact, claim)}
	defer func() { v.inFlight.Add(-meter.received) }()
	if err := meter.check(claim.Size, v.inFlight.Load()+claim.Size); err != nil {
		return wire.Stored{}, err
	}

	staged, err := v.Blobs.Stage(meter)
	if err != nil {
		return wire.Stored{}, err
	}
	defer staged.Discard()
	claim.Hash, claim.Size = staged.Hash, staged.Size
	digest := wire.PutDigest(id.String(), claim.Hash, claim.IssuedAt)
	if err := wire.CheckSignature(v.Verify, "x-pact-signature", claim.Signer, digest, claim.Sig); err != nil {
		return wire.Stored{}, err
	}
	if err := admit(digest); err != nil {
		return wire.Stored{}, err
	}
	// The pact may have moved on while the body came in. Bytes that it would not take are not kept.
	now := v.Clock() // read first, so that the trial meets no deadline: it knows of no outage
	if snapshot, err = v.Pacts.Current(id); err != nil {
		return wire.Stored{}, err
	}
	if trial, err := engine.Step(snapshot.Pact, claim, now); err != nil || len(trial.Entries) == 0 {
		return staged.Stored, err
	}
	if meter.budgeted = !snapshot.Pact.Rail.Live(); meter.overBudget(v.inFlight.Load()) {
		return wire.Stored{}, meter.budgetSpent()
	}
	if err := staged.KeepForPact(v.Store, v.Clock()); err != nil {
		return wire.Stored{}, err
	}
	_, err = v.Pacts.Submit(id, pacts.Call{Input: claim})
	return staged.Stored, err
}

// mayRepeat reports whether an upload could be one that the pact already has, which costs no budget.
func mayRepeat(p *engine.Pact, claim engine.Upload) bool {
	for _, blob := range p.Blobs {
		if blob.By == claim.Signer && blob.Size == claim.Size {
			return true
		}
	}
	return false
}

// meter counts bytes as they arrive, not as they are announced, so that a stalled upload holds only what it sent.
type meter struct {
	vault    *Vault
	body     io.Reader
	budgeted bool
	received int64
}

func (m *meter) Read(p []byte) (int, error) {
	n, err := m.body.Read(p)
	m.received += int64(n)
	if refused := m.check(m.received, m.vault.inFlight.Add(int64(n))); refused != nil {
		return n, refused
	}
	return n, err
}

func (m *meter) check(size, inFlight int64) error {
	switch v := m.vault; {
	case size > v.MaxBlobBytes:
		return refusal.Bytes("body", v.MaxBlobBytes)
	case inFlight > maxUnverifiedBlobs*v.MaxBlobBytes:
		return refusal.New(refusal.Overloaded, "too many uploads are under way; send the same bytes again later")
	case m.overBudget(inFlight):
		return m.budgetSpent()
	}
	return nil
}

func (m *meter) overBudget(inFlight int64) bool {
	return m.budgeted && m.vault.Store.Tally().MockBlobBytes+inFlight > m.vault.MockBlobBudget
}

func (m *meter) budgetSpent() error {
	return refusal.New(refusal.Unavailable, "this blob does not fit in the %d bytes that the server keeps for all mock pacts together",
		m.vault.MockBlobBudget).With(refusal.Detail{Limit: m.vault.MockBlobBudget})
}
